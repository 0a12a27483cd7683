"""Wording for the files that were read, and for what the steps did to their rows."""

from bayesspec.data.dataset import Data
from bayesspec.data.record import Source, Step
from bayesspec.language.quoting import as_code
from bayesspec.messages import Message
from bayesspec.report.words.findings.table import name_text
from bayesspec.report.words.language import _, ngettext, pgettext, said, with_aside

ENCODING_NAMES = {"cp1252": "Windows-1252", "cp932": Message("Japanese cp932")}


def input_lines(data: Data) -> list[str]:
    """One line for each file, and one for each step that had an effect."""
    files = (_source_text(each, each.name) for each in _sources(data))
    steps = [step for step in data.steps if step.changed or step.name != "missing"]
    return [*(_("read {file}", file=file) for file in files), *map(_step_text, steps)]


def input_rows(data: Data) -> list[tuple[str, str]]:
    return [(_source_text(s, said(name_text(s.name))), as_code(s.sha256)) for s in _sources(data)]


def step_rows(data: Data) -> list[list[str]]:
    return [[as_code(s.name), said(s.description), _count(s), _first(s)] for s in data.steps]


def table_rows(count: int) -> str:
    """Those of a file, which may not yet be what the spec calls a row."""
    return ngettext("{count:,} row", "{count:,} rows", count)


def _sources(data: Data) -> list[Source]:
    return [*dict.fromkeys([data.source, *data.inputs])]


def _source_text(source: Source, name: str) -> str:
    text = _("{file}, sheet {sheet}", file=name, sheet=source.sheet) if source.sheet else name
    if source.example is None:
        return text
    return _(
        "{file}, guessed to be {encoding}: if `{example}` is not how it is written, "
        "state `encoding`, such as cp1250, cp1251, cp932 or gbk",
        file=text,
        encoding=ENCODING_NAMES.get(source.encoding or "", source.encoding),
        example=source.example,
    )


def _step_text(step: Step) -> str:
    extent = _count(step)
    if first := _first(step):
        extent = _("{first}; {second}", first=extent, second=first)
    text = with_aside(step.description, extent)
    return text if step.name == "read" else f"{step.name}: {text}"


def _count(step: Step) -> str:
    before = table_rows(step.rows_before)
    if step.rows_before != step.rows_after:
        return _("{before:,} → {rows}", before=step.rows_before, rows=table_rows(step.rows_after))
    if not step.changed:
        return _("no change to {rows}", rows=before)
    if step.changed == step.rows_before:
        return before
    return pgettext("rows of a file", "{count:,} of {rows}", count=step.changed, rows=before)


def _first(step: Step) -> str:
    if not step.first_rows or (step.name != "join" and len(step.first_rows) == step.rows_before):
        return ""
    named = [
        with_aside(pgettext("a file's row", "{row}", row=r.row), r.label) for r in step.first_rows
    ]
    text = ngettext("row {numbers}", "rows {numbers}", len(named), numbers=named)
    count = step.rows_before - step.changed if step.name == "join" else step.changed
    if count > len(named):
        text = _("{names} and {count:,} more", names=text, count=count - len(named))
    if step.name == "join":
        return _("no match for {rows}", rows=text)
    return (
        pgettext("rows that fail `where`", "not {rows}", rows=text)
        if step.name == "where"
        else text
    )
