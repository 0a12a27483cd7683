"""Says what to type where a spec is not valid YAML."""

import re
from dataclasses import dataclass, replace

import yaml

from bayesspec.errors import FULL_WIDTH, Place, Problem, about_full_width, full_width_mark
from bayesspec.spec.source import SpecText

# Longer lines are not typed by hand, and would be slow to search.
_TYPED_LINE = 1_000


@dataclass(frozen=True)
class YamlSlip:
    """A pattern for a line, whose group is what the caret marks."""

    pattern: str
    fact: str
    remedy: str

    def find(self, source: SpecText, line: int) -> Problem | None:
        if not (match := re.match(self.pattern, source.lines[line][:_TYPED_LINE])):
            return None
        return Problem(self.fact, self.remedy, source.place(line, match.start(1), len(match[1])))


_KEY = r" *(?:- +)?[\w-]+"
_SLIPS = (
    YamlSlip(
        r" *([^\S \t]+)",
        "this line is indented with a full-width or no-break space",
        "indent with ordinary spaces, two for each level",
    ),
    YamlSlip(
        r" *(\t+)", "this line has a tab in its indent", "indent with spaces, two for each level"
    ),
    YamlSlip(
        r" *(```\w*)", "this is a Markdown fence, not YAML", "delete the lines that start with ```"
    ),
    YamlSlip(rf"{_KEY}(：)", "this colon is a full-width one", "type `:` and an ordinary space"),
    YamlSlip(
        rf"{_KEY}(:[^ \t])", "this colon has no ordinary space after it", "write `key: value`"
    ),
    YamlSlip(rf"{_KEY} *(=)(?!=)", "a key takes a colon, not `=`", "write `key: value`"),
)
_ENTRY = re.compile(r""" *(?:- +)?(?P<key>[^\s#{\["'][^:]*): +(?P<value>\S.*)""")


def in_quotes(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def slip_on(source: SpecText, line: int) -> Problem | None:
    return next(filter(None, (slip.find(source, line) for slip in _SLIPS)), None)


def full_width_in(place: Place) -> Problem | None:
    """Full-width punctuation within a stretch of a line, where YAML's own was probably meant."""
    words = place.excerpt[place.column - 1 :][: place.width]
    if not (mark := full_width_mark(words)):
        return None
    space = " and an ordinary space" * (FULL_WIDTH[mark] in ",:")
    return Problem(
        about_full_width(mark),
        f"type `{FULL_WIDTH[mark]}`{space}; if it is part of the value, put that in quotes",
        replace(place, column=place.column + words.index(mark), width=1),
    )


def explain(source: SpecText, error: yaml.MarkedYAMLError) -> Problem:
    assert error.problem_mark is not None
    stop, begun = error.problem_mark, error.context_mark or error.problem_mark
    context = error.context or ""
    if "quoted scalar" in context and "escape" in (error.problem or ""):
        return Problem(
            "in double quotes, a backslash starts an escape",
            "use single quotes, or write a path with `/`",
            source.place(stop.line, stop.column),
        )
    if "quoted scalar" in context:
        remedy = "end the value with the same quote"
        return Problem("this quote is never closed", remedy, source.place(begun.line, begun.column))
    if "flow" in context:
        # Only what YAML read last can be the cause; earlier values may hold such marks rightly.
        read = source.lines[begun.line][: stop.column if begun.line == stop.line else None]
        start = max(map(read.rfind, ",[{'\"")) + 1
        if problem := full_width_in(source.place(begun.line, start, len(read) - start)):
            return problem
        return _unquoted_value(source, begun.line, "[") or Problem(
            "YAML cannot read what is inside this bracket",
            "close it, part its items with commas, and put quotes around any that holds `[`, `{`, "
            "`: ` or a backtick; or write one key on each line, with no curly brackets",
            source.place(begun.line, begun.column),
        )
    culprit = begun if "simple key" in context else stop
    return (
        slip_on(source, culprit.line)
        or _unquoted_value(source, culprit.line)
        or slip_on(source, _previous_line(source, culprit.line))
        or _misplaced(source, culprit.line, error)
    )


def _previous_line(source: SpecText, line: int) -> int:
    earlier = (n for n in reversed(range(line)) if source.lines[n].strip()[:1] not in ("", "#"))
    return next(earlier, line)


def _unquoted_value(source: SpecText, line: int, opening: str = "") -> Problem | None:
    entry = _ENTRY.match(source.lines[line][:_TYPED_LINE])
    if not entry or _reads_alone(entry[0]):
        return None
    value = re.split(r"\s+# ", entry["value"])[0].rstrip()
    if opening and (not value.startswith(opening) or value.count("[") > value.count("]")):
        return None
    cause = "holds `: `" if value[0].isalnum() else f"starts with {value[0]}"
    return Problem(
        f"YAML cannot read this value, which {cause}",
        f"put the whole value in quotes: {entry['key']}: {in_quotes(value)}",
        source.place(line, entry.start("value"), len(value)),
    )


def _reads_alone(line: str) -> bool:
    try:
        list(yaml.parse(line, Loader=yaml.CSafeLoader))
    except yaml.YAMLError:
        return False
    return True


def _misplaced(source: SpecText, line: int, error: yaml.MarkedYAMLError) -> Problem:
    words = source.lines[line].strip()
    return Problem(
        f"this line does not fit the lines above it (YAML: {error.problem})",
        "write each entry as `key: value`, line up the keys of one section, and indent only "
        "under a key that ends in a colon",
        source.place(line, source.lines[line].find(words), len(words)),
    )
