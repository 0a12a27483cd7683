"""A table of wordings, and the phrases that several of them share."""

from collections.abc import Callable, Iterable

from bayesspec.checks.findings import Some
from bayesspec.errors import listed
from bayesspec.language.quoting import as_code
from bayesspec.messages import Message
from bayesspec.report.words.language import _, pgettext, with_aside
from bayesspec.report.words.vocabulary import Vocabulary, capitalised

type Said = tuple[str, str]  # a message for readers, and its help for the spec's author
type Wording = Callable[..., Said]

MOST_NAMED = 5


class Wordings(dict[str, tuple[str, Wording]]):
    """Each kind's public topic, and the function that words it from the finding's values."""

    def of(self, kind: str, topic: str | None = None) -> Callable[[Wording], Wording]:
        def register(wording: Wording) -> Wording:
            self[kind] = topic or kind, wording
            return wording

        return register


def out_of(count: int, total: int, nouns: tuple[str, str]) -> str:
    return _("{count:,} of {total:,} {noun}", count=count, total=total, noun=nouns[total != 1])


def rows_out_of(words: Vocabulary, count: int, total: int) -> str:
    return out_of(count, total, (words.row, words.rows))


def some_of(some: Some, nouns: tuple[str, str]) -> str:
    return with_aside(out_of(len(some), some.total, nouns), listed(some.labels, MOST_NAMED))


def some_rows(words: Vocabulary, rows: Some) -> str:
    count = rows_out_of(words, len(rows), rows.total)
    return with_aside(count, row_names(words, rows.labels))


def row_names(words: Vocabulary, labels: Iterable[str], most: int = MOST_NAMED) -> str:
    return listed(map(words.row_name, labels), most)


def column_text(words: Vocabulary, name: str) -> str:
    """The spec's word for a column; without one, its own name as code."""
    bare = name.strip("`")
    return words.column(bare) if words.is_named(bare) else as_code(name)


def name_text(name: str) -> str:
    """A file's or a parameter's name as code, unless it is a phrase such as "true values"."""
    return name if isinstance(name, Message) else as_code(name)


def as_sentence(clause: str) -> str:
    """What is worded as an error's remedy is, with no capital or full stop."""
    return pgettext("a whole sentence", "{clause}.", clause=capitalised(clause))


def add_to_curve(term: str) -> str:
    return _("Add `{term}` to `model.curve`.", term=term)


def size_noun(key: str) -> str:
    """What readers call the key of `data` that says how much a row weighs."""
    return {
        "trials": pgettext("a row's size", "trials"),
        "exposure": pgettext("a row's size", "exposure"),
        "weight": pgettext("a row's size", "weight"),
        "se": pgettext("a row's size", "standard error"),
    }[key]
