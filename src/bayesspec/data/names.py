"""Names that differ only in spacing or character width are one name. Letter case is asked about."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from bayesspec.data.column import factorize
from bayesspec.data.record import Step, change
from bayesspec.data.table import Table, shorten
from bayesspec.errors import Place, SpecError, listed, mistake, place_of
from bayesspec.messages import Message
from bayesspec.spec.schema import NameRule

_BETWEEN_DIGITS = re.compile(r"\s(?<=\d\s)\s*(?=\d)")  # `1 23` is not `12 3`.
_OTHER_WIDTH = re.compile("[\uff01-\uffee]+")  # NFKC alone would also make m² into m2.


def spelling_key(name: str, rule: NameRule = "ignore-case") -> str:
    """What the spellings of one name have in common."""
    if not name.isascii():
        name = _OTHER_WIDTH.sub(lambda run: unicodedata.normalize("NFKC", run[0]), name)
    name = "".join(_BETWEEN_DIGITS.sub("\0", name).split())
    return name.casefold() if rule == "ignore-case" else name


class Spellings:
    """Gives each name, in all of a spec's tables, the first spelling that it was seen with."""

    def __init__(self, rule: NameRule) -> None:
        self.rule = rule
        self.first: dict[str, str] = {}

    def unified(self, table: Table, columns: Iterable[str]) -> tuple[Table, list[Step]]:
        if self.rule == "exact":
            return table, []
        table, steps = replace(table, spelled=partial(_spelled, self.rule)), []
        for name, column in table.only(columns).columns.items():
            if column.kind != "text" or column.holds_dates:
                continue
            codes, written = factorize(column.labels.tolist())
            meant = [self.first.setdefault(spelling_key(text, self.rule), text) for text in written]
            if meant != written:
                texts = np.where(column.words, np.array(meant, object)[codes], column.labels)
                pairs = zip(written, meant, strict=True)
                read = listed((_read_as(a, b) for a, b in pairs if a != b), 3)
                description = Message(
                    "took names in {column} that differ only in {respects} for one: {names}",
                    column=name,
                    respects=Message("spacing, width or case")
                    if self.rule == "ignore-case"
                    else Message("spacing or width"),
                    names=read,
                )
                steps.append(change("read", description, table, texts != column.labels))
                table = table.with_columns({name: replace(column, texts=texts)})
        return table, steps

    def refuse_cases(self, tables: Iterable[Table | None], columns: Iterable[str]) -> None:
        """Raises if one of these columns has two names that differ only in letter case."""
        given = [table for table in tables if table is not None]
        if self.rule != "ask" or len({*map(str.casefold, self.first)}) == len(self.first):
            return
        for name in dict.fromkeys(columns):
            seen: dict[str, tuple[str, Table]] = {}
            for table in (each for each in given if name in each and not each.is_numeric(name)):
                for text in dict.fromkeys(table.labels(name).tolist()):
                    other, where = seen.setdefault(spelling_key(text), (text, table))
                    if other != text and spelling_key(other, "ask") != spelling_key(text, "ask"):
                        fact = f"{_first(table, name, text)}: `{name}` is `{shorten(text)}`, but "
                        fact += f"`{shorten(other)}` in {_first(where, name, other)}"
                        raise _which_case(fact, place_of(name))


def _first(table: Table, name: str, text: str) -> str:
    return table.where_is(int((table.labels(name) == text).argmax()))


def _read_as(written: str, meant: str) -> str:
    return Message("`{written}` as `{meant}`", written=shorten(written), meant=shorten(meant))


def _spelled(rule: NameRule, text: str, labels: NDArray, place: Place | None) -> str:
    """A name that a spec quotes, as these cells spell it."""
    if (labels == text).any():
        return text
    loose = spelling_key(text)
    alike = [each for each in dict.fromkeys(labels.tolist()) if spelling_key(each) == loose]
    same = [each for each in alike if spelling_key(each, rule) == spelling_key(text, rule)]
    if alike and not same and rule == "ask":
        raise _which_case(f"no row has `{shorten(text)}`, but one has `{shorten(alike[0])}`", place)
    return same[0] if same else text


def _which_case(fact: str, place: Place | None) -> SpecError:
    remedy = (
        "if they are one name, write them alike, or add `names: ignore-case` under `data`; "
        "if they are different, add `names: match-case`"
    )
    return mistake(fact, remedy, place)
