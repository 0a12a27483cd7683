"""Wording for the files that were read, and for what the steps did to their rows."""

import math

from bayesspec.data.dataset import Data
from bayesspec.data.ranges import range_in
from bayesspec.data.record import Loss, Source, Step
from bayesspec.data.table import yaml_key
from bayesspec.errors import listed
from bayesspec.report.words.numerals import counted

ENCODING_NAMES = {"cp1252": "Windows-1252", "cp932": "Japanese cp932"}


def input_lines(data: Data) -> list[str]:
    """One line for each file, and one for each step that had an effect."""
    sources = dict.fromkeys([data.source, *data.inputs])
    steps = [step for step in data.steps if step.changed or step.name != "missing"]
    return [*(f"read {source_text(source)}" for source in sources), *map(step_text, steps)]


def input_rows(data: Data) -> list[tuple[str, str]]:
    return [(source_text(each), each.sha256) for each in dict.fromkeys([data.source, *data.inputs])]


def step_rows(data: Data) -> list[list[str]]:
    return [[step.name, step.description, _count(step), _first(step)] for step in data.steps]


def source_text(source: Source) -> str:
    text = source.name + (f", sheet {source.sheet}" if source.sheet else "")
    if source.example is None:
        return text
    encoding = ENCODING_NAMES.get(source.encoding or "", source.encoding)
    return (
        f"{text}, guessed to be {encoding}: if `{source.example}` is not how it is written, "
        "state `encoding`, such as cp1250, cp1251, cp932 or gbk"
    )


def step_text(step: Step) -> str:
    first = _first(step)
    opening = "" if step.name == "read" else f"{step.name}: "
    return f"{opening}{step.description} ({_count(step)}{f'; {first}' if first else ''})"


def loss_text(loss: Loss) -> tuple[str, str]:
    """A caution's message, and its help."""
    share = f"{loss.rows:,} of {counted(loss.of, 'row')}"
    columns = listed(f"`{name}`" for name in loss.columns)
    if loss.kind == "blanks":
        return (
            f"{share} ({loss.rows / loss.of:.0%}) were left out for a blank in {columns}; "
            "the answers are about the others, which may differ from them",
            "under `data`, say what a blank stands for with `fill`, or if it is a hidden count, "
            'with `ranges: {"": [0, 9]}`; '
            "if the rows are not wanted, leave them out with `skip`",
        )
    stated = ", ".join(f"{yaml_key(text)}: {list(_limits(text))}" for text in loss.texts)
    return (
        f"the count in {columns} is hidden in {share}, and was read as a blank; "
        "hidden counts are usually the low ones, so the answers are likely to be biased",
        f"fit them as ranges, with the publisher's limits: `ranges: {{{stated}}}` under `data`",
    )


def _limits(text: str) -> tuple[int, int]:
    low, high = range_in(text) or (0, 9)
    return int(low), int(min(high, 10 * low + 9) if math.isinf(high) else high)


def _count(step: Step) -> str:
    if step.rows_before != step.rows_after:
        return f"{step.rows_before:,} → {counted(step.rows_after, 'row')}"
    if not step.changed:
        return f"no change to {counted(step.rows_before, 'row')}"
    if step.changed == step.rows_before:
        return counted(step.changed, "row")
    return f"{step.changed:,} of {counted(step.rows_before, 'row')}"


def _first(step: Step) -> str:
    if not step.first_rows or (step.name != "join" and len(step.first_rows) == step.rows_before):
        return ""
    rows = [f"{row.row} ({row.label})" if row.label else str(row.row) for row in step.first_rows]
    count = step.rows_before - step.changed if step.name == "join" else step.changed
    more = f" and {count - len(rows):,} more" if count > len(rows) else ""
    opening = {"where": "not ", "join": "no match for "}.get(step.name, "")
    return f"{opening}row{'s' * (len(rows) > 1)} {', '.join(rows)}{more}"
