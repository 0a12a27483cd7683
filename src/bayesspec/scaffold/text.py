"""A draft as the commented YAML that the user goes on to edit."""

from collections.abc import Iterator, Mapping

import yaml

from bayesspec.errors import listed
from bayesspec.scaffold.draft import Draft

MOST_COLUMNS_LISTED = 40
_OUTCOME_FORMS = (
    "An outcome is named in one of these ways:",
    "  successes, trials   so many out of so many",
    "  successes           a 0/1 column or a condition; rows are then counted by `id`",
    "  events, exposure    a count over an amount of time, distance or people",
    "  value, se           a measurement, with its standard error if that is known",
    "  value, censored     a time, and the condition under which its event had not yet come",
    "  rating, levels      stars or grades, with any words listed from the lowest",
    "  categories, trials  columns that count how trials ended, as in {wins: 3, draws: 1}",
)
_NO_MODEL = ("To let true values depend on a column x:", "model:", "  curve: x + x^2")
_NO_CURVE = "  # To compare the values of a column x, add `curve: x`, and `per: x` to a question."


def spec_text(title: str, draft: Draft) -> str:
    columns = f"The columns are {listed(draft.columns, MOST_COLUMNS_LISTED)}."
    model = [*_section("model", draft.model), *[_NO_CURVE] * ("curve" not in draft.model)]
    paragraphs = [
        [f"title: {_inline(title)}"],
        map(_comment, draft.notes),
        [*_section("data", draft.data), *(_comment(c, "  ") for c in (columns, *_OUTCOME_FORMS))],
        _section("words", draft.words),
        model if draft.model else map(_comment, _NO_MODEL),
        _section("questions", draft.questions),
    ]
    return "\n\n".join(text for lines in paragraphs if (text := "\n".join(lines))) + "\n"


def _section(name: str, entries: Mapping[str, object], indent: str = "") -> Iterator[str]:
    if entries:
        yield f"{indent}{name}:"
    for key, value in entries.items():
        if isinstance(value, Mapping):
            yield from _section(_inline(key), value, indent + "  ")
        else:
            yield f"{indent}  {_inline(key)}: {_inline(value)}"


def _inline(value: object) -> str:
    """One line of YAML, with quotes only where they are needed."""
    if isinstance(value, str) and value.isdecimal() and value == str(int(value)):
        return value
    if isinstance(value, list) and len(value) == 1:
        return _inline(value[0])
    is_list = isinstance(value, list)
    items = value if isinstance(value, list) else [value]
    style = None if all(str(item).isprintable() for item in items) else '"'
    text = yaml.safe_dump(
        items, default_flow_style=is_list, default_style=style, allow_unicode=True, width=10**9
    )
    return text.strip().removeprefix("- ")


def _comment(text: str, indent: str = "") -> str:
    return f"{indent}# " + "".join(letter if letter.isprintable() else " " for letter in text)
