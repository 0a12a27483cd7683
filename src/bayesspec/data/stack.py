"""The step that turns each row into several: one for each year, or each side of a match."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from bayesspec.data import dates
from bayesspec.data.cells import fold
from bayesspec.data.column import Column, end_to_end, read_column
from bayesspec.data.reading.sheet import Request
from bayesspec.data.record import Step
from bayesspec.data.table import Table, yaml_key
from bayesspec.errors import Mistakes, Problem, Text, listed, mistake, place_of
from bayesspec.messages import Message
from bayesspec.spec.schema import StackSpec

_RANGE = re.compile(r"\s*\.\.\s*")
# With the marks that publishers and programs add: `X2019`, `[YR2019]`, `2019年`, `2023 (p)`.
_YEAR = re.compile(
    r"(?:\b(?:x|y|yr|fy))?(?<!\d)((?:1[89]|20)\d\d(?:[-/–]\d{2,4})?)(?!\d)(?:年度?)?"
)
_ERA_YEAR = re.compile(r"(?:令和|平成|昭和) ?(?:\d\d?|元)")
_PROVISIONAL = re.compile(r"\((?:[a-z]|provisional)\)")
_FLAG = re.compile(r"(?<=\d) [bcdefnprsuz]{1,3}$")  # Eurostat's, as in `45 p` for provisional
_WORD = re.compile(r"[^\W\d_]+|%")


def time_in(heading: str) -> tuple[str, tuple[str, ...]]:
    """The year or the date in a heading, if any, and its other words."""
    text = _PROVISIONAL.sub("", fold(heading))
    text = _ERA_YEAR.sub(lambda year: dates.without_era(year[0]), text)
    years, rest = set(_YEAR.findall(text)), _YEAR.sub(" ", text)
    words = tuple(_WORD.findall(rest))
    if len(years) != 1 or re.search(r"\d", rest) or any(map(dates.names_a_month_or_day, words)):
        parts = heading.split()
        spans = ((at, at + n) for n in (3, 2, 1) for at in range(len(parts) + 1 - n))
        for start, end in spans:
            if dates.looks_like_date(date := " ".join(parts[start:end])):
                return date, tuple(fold(" ".join(parts[:start] + parts[end:])).split())
        words = tuple(re.findall(r"[^\W_]+|%", rest))
    return (years.pop() if len(years) == 1 else ""), words


def advice_to_stack(table: Table) -> list[Problem]:
    """For a spec that misses a column, in a table with one for each year."""
    timed = [name for name in table.known if time_in(name)[0]]
    alike = [name for name in timed if time_in(name)[1] == time_in(timed[0])[1]]
    if len(alike) < 3:
        return []
    step = f"stack: {{name: year, columns: {{events: {yaml_key(f'{alike[0]}..{alike[-1]}')}}}}}"
    fact = f"{table.origin} has a column for each time, and may need to be stacked"
    return [Problem(fact, f"add `{step}` under `data`, with your names for `year` and `events`")]


def sources(names: Iterable[str], how: StackSpec | None) -> list[str]:
    """The names, with the columns of the file in place of those that are stacked from them."""
    made = {fold(name): texts for name, texts in how.columns.items()} if how else {}
    return [source for name in names for source in made.get(fold(name), [name])]


def widened(request: Request, how: StackSpec) -> Request:
    """Each column to be stacked is read as the column that it becomes would be."""

    def also(names: Iterable[str]) -> frozenset[str]:
        found = [*names, *sources(names, how)]
        return frozenset(fold(end) for name in found for end in (name, *_RANGE.split(name)))

    forms = {each: form for name, form in request.stated_dates.items() for each in also([name])}
    return replace(
        request,
        wanted=also([*request.wanted, *how.columns]),
        as_written=also(request.as_written),
        outcomes=also(request.outcomes),
        stated_dates=forms,
    )


def spelled_out(how: StackSpec, table: Table) -> StackSpec:
    """The step with each range, such as `2019..2023`, as the table's own columns."""
    mistakes, columns = Mistakes(), {}
    for name, texts in how.columns.items():
        with mistakes.noted():
            columns[name] = tuple(each for text in texts for each in _headings(text, table))
    mistakes.raise_any()
    return how.model_copy(update={"columns": columns})


def _headings(text: str, table: Table) -> list[str]:
    """A range has the columns from one end to the other that have the words that both ends have."""
    ends = [text] if text in table else _RANGE.split(text, maxsplit=1)
    first, last = (table.known.index(table.resolve(e, place_of(text))) for e in (ends * 2)[:2])
    between = table.known[min(first, last) : max(first, last) + 1][:: 1 if first <= last else -1]
    shared = {*time_in(ends[0])[1]} & {*time_in(ends[-1])[1]}
    shared = {word for word in shared if not dates.names_a_month_or_day(word)}
    found = (name for name in between if all(word in fold(name) for word in shared))
    return [Text.at(name, place_of(text)) for name in found]


def for_forecast(how: StackSpec, table: Table) -> StackSpec | None:
    """The part of the step that a forecast has columns for: fixtures have sides, but no goals."""
    columns = {name: own for name, own in how.columns.items() if all(each in table for each in own)}
    part = how.model_copy(update={"columns": columns, "labels": tuple(_labels(how))})
    return part if columns and how.name not in table else None


def stack(table: Table, how: StackSpec, request: Request) -> tuple[Table, Step]:
    """`how` is spelled out. The new rows of one old row stay together."""
    labels = _labels(how)
    _require_new_names(how, table)
    count = len(labels)
    old, side = np.divmod(np.arange(len(table) * count), count)
    columns = {str(how.name): request.dated(how.name, read_column(labels)).take(side)}
    made = []
    for name, headings in how.columns.items():
        parts = [table.column(heading) for heading in headings]
        _refuse_total(parts, headings)
        column, flagged = _unflagged(end_to_end(parts))
        column = column.take(side * len(table) + old)
        made.append(_origin(name, headings, flagged))
        columns[str(name)] = replace(column, note=f"stacked from {_briefly(headings)}").retyped()
    new = {*map(fold, columns)}
    gone = {n for n in sources(how.columns, how) if fold(n) in new or not request.wants(n)}
    others = table.only(name for name in table.names if name not in gone)
    others = replace(others, known=tuple(name for name in table.known if name not in gone))
    long = others.take(old).with_columns(columns)
    description = Message(
        "made a row for each {column} ({values}), with {columns}",
        column=how.name,
        values=_briefly(labels),
        columns=reduce(lambda a, b: Message("{first}; {second}", first=a, second=b), made),
    )
    return (
        replace(long, row_numbers=(long.row_numbers - 1) * count + side + 1),
        Step("stack", description, len(table), len(long), len(table)),
    )


def _labels(how: StackSpec) -> list[str]:
    """The values of the column that tells the new rows apart."""
    (name, first), *others = how.columns.items()
    labels = [*how.labels] or _from_headings(first)
    for other, headings in how.columns.items():
        if len(headings) != len(labels):
            whose = "`labels`" if how.labels else f"`{name}`"
            raise mistake(
                f"`{other}` has {len(headings)} columns to stack ({_briefly(headings)}), "
                f"but {whose} has {len(labels)}",
                "list the same number for each, in the same order",
                place_of(other),
            )
    for other, headings in () if how.labels else others:
        times, firsts = ([time_in(each)[0] for each in own] for own in (headings, first))
        if all(times + firsts) and times != firsts:
            raise mistake(
                f"`{other}` is for {_briefly(times)}, but `{name}` for {_briefly(labels)}",
                "list the same ones in the same order; or if this is meant, give `labels`",
                place_of(other),
            )
    if len(set(labels)) < len(labels):
        remedy = "list each column once, or give each a name of its own under `labels`"
        raise mistake(f"`{how.name}` would repeat: {listed(labels)}", remedy, place_of(how.name))
    return labels


def _from_headings(headings: Sequence[str]) -> list[str]:
    """Headings that differ only in a year or a date stand for that."""
    times, rests = zip(*map(time_in, headings), strict=True)
    differ_in_time = all(times) and len(set(times)) == len(times) and len(set(rests)) == 1
    return [*map(str, times if differ_in_time else headings)]


def _require_new_names(how: StackSpec, table: Table) -> None:
    taken = {*map(fold, table.known)} - {*map(fold, sources(how.columns, how))}
    for name in (*how.columns, how.name):
        if fold(name) in taken:
            fact = f"`stack` makes a column `{name}`, and there is one already"
            raise mistake(fact, "give the new column another name", place_of(name))
        taken.add(fold(name))


def _refuse_total(parts: list[Column], headings: Sequence[str]) -> None:
    values = np.nan_to_num([part.numbers for part in parts], posinf=0, neginf=0)
    is_total = (2 * values == values.sum(axis=0)).all(axis=1)
    # In a few rows, or with a single part, that can be chance.
    if is_total.any() and (np.count_nonzero(values, axis=0) > 2).sum() > 2:
        total = headings[is_total.argmax()]
        fact = f"`{total}` is the sum of the other columns that are stacked with it"
        raise mistake(fact, "leave it out of `stack`", place_of(total))


def _unflagged(column: Column) -> tuple[Column, str]:
    """Without the letters that some numbers have after them, and one such number if any."""
    flagged = [text for text in set(column.labels[column.words]) if _FLAG.search(text)]
    if not flagged or np.isnan(column.numbers).all():  # On every number, they would be a unit.
        return column, ""
    read = read_column([_FLAG.sub("", text) for text in column.labels.tolist()])
    return replace(read, withheld=column.withheld), min(flagged)


def _origin(name: str, headings: Sequence[str], flagged: str) -> str:
    plain = Message("{column} from {headings}", column=name, headings=_briefly(headings))
    if not flagged:
        return plain
    return Message("{column}, less flags such as that of `{cell}`", column=plain, cell=flagged)


def _briefly(names: Sequence[str]) -> str:
    return listed(names if len(names) < 5 else [*names[:2], "…", names[-1]])
