"""YAML to mappings, lists and `Text`. No value is converted, so `NO` and `010` stay as written.

The tree is built from the parser's events: the library's own composer recurses and follows
aliases without bound.
"""

import re
from dataclasses import dataclass
from typing import Any

import yaml

from bayesspec.errors import (
    FULL_WIDTH,
    Mistakes,
    Place,
    Problem,
    SpecError,
    Text,
    full_width_mark,
    mistake,
)
from bayesspec.spec.source import MAX_SPEC_SIZE, ROWS_TO_A_FILE, SpecText
from bayesspec.spec.yaml_errors import explain, full_width_in, in_quotes, slip_on

MAX_NESTING = 20
MAX_VALUES = 300_000

NULLS = ("", "~", "null")
_COMMENT = re.compile(r" +#.*")
_ENTRY_END = re.compile(r" *[,}]")


def read_yaml(source: SpecText, mistakes: Mistakes) -> Any:
    """Mistakes that leave the rest readable are noted; the others are raised."""
    source.check()
    builder = _TreeBuilder(source)
    try:
        tree = builder.document()
    except yaml.MarkedYAMLError as error:
        raise SpecError(explain(source, error)) from None
    mistakes.problems += builder.problems
    return tree


def _mappings_to_merge(key: Text, value: Any) -> list[dict[Text, Any]]:
    parts = value if isinstance(value, list) else [value]
    if not all(isinstance(part, dict) for part in parts):
        remedy = "write `<<: *name`, where `&name` marks a mapping"
        raise mistake("`<<` can only merge mappings", remedy, key.place)
    return parts


@dataclass(frozen=True)
class _Anchored:
    value: Any
    values: int
    characters: int


class _TreeBuilder:
    def __init__(self, source: SpecText) -> None:
        self.source = source
        self.events: Any = yaml.CSafeLoader(source.text)
        self.anchors: dict[str, _Anchored] = {}
        self.problems: list[Problem] = []
        self.values = self.characters = 0

    def document(self) -> Any:
        found = None
        while not isinstance(event := self.events.get_event(), yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                tree = self.value(depth=0)
                if found is not None and tree is not None:
                    raise mistake(
                        "a second YAML document starts here",
                        "remove this `---`; a file holds one spec, and variants of its model go "
                        "under `alternatives`",
                        self.place(event),
                    )
                found = found if tree is None else tree
        return found

    def value(self, depth: int, nullable: bool = True) -> Any:
        event = self.events.get_event()
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event)
        values, characters = self.values, self.characters
        self.count(event, 1, len(getattr(event, "value", "")))
        if event.tag is not None:
            remedy = "remove the tag; if it is text, put the whole value in quotes"
            tag = event.tag.replace("tag:yaml.org,2002:", "!!")
            self.note(f"YAML tags such as `{tag}` are not allowed", remedy, self.place(event))
        value = self.content(event, depth, nullable)
        if event.anchor is not None:
            size = self.values - values, self.characters - characters
            self.anchors[event.anchor] = _Anchored(value, *size)
        return value

    def content(self, event: Any, depth: int, nullable: bool) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            text = self.scalar(event)
            return None if nullable and not event.style and text in NULLS else text
        if depth >= MAX_NESTING:
            raise mistake(
                f"this is nested more than {MAX_NESTING} levels deep, the limit for a spec",
                "look for brackets that are not closed; a spec needs five levels at most",
                self.place(event),
            )
        is_mapping = isinstance(event, yaml.MappingStartEvent)
        return self.mapping(depth + 1) if is_mapping else self.sequence(depth + 1)

    def sequence(self, depth: int) -> list[Any]:
        items, first = [], self.events.peek_event()
        while not self.events.check_event(yaml.SequenceEndEvent):
            items.append(self.value(depth, nullable=False))  # In `blank: [null]` it is a word.
        self.events.get_event()
        # Among several items, one may be a name with such a comma: the data will tell.
        is_one_word = len(items) == 1 and isinstance(first, yaml.ScalarEvent) and not first.style
        has_comma = is_one_word and FULL_WIDTH.get(full_width_mark(first.value) or "") == ","
        if has_comma and (problem := full_width_in(self.place(first))):
            raise SpecError(problem)
        return items

    def mapping(self, depth: int) -> dict[Text, Any]:
        entries: dict[Text, Any] = {}
        merged: list[dict[Text, Any]] = []
        keys: dict[str, Text] = {}
        while not self.events.check_event(yaml.MappingEndEvent):
            start = self.events.peek_event()
            key = self.key(start, depth)
            value = self.entry_value(depth)
            if key == "<<" and not getattr(start, "style", None):
                merged += _mappings_to_merge(key, value)
            elif (first := keys.setdefault(key, key)) is key and key not in entries:
                entries[key] = value
            else:
                line = f", first on line {first.place.line}" if first.place else ""
                self.note(f"`{key}` is given twice{line}", "keep one, or rename one", key.place)
        self.events.get_event()
        inherited = {key: value for part in reversed(merged) for key, value in part.items()}
        return {key: value for key, value in inherited.items() if key not in entries} | entries

    def key(self, start: Any, depth: int) -> Text:
        if self.next_key_has_no_colon():
            if problem := full_width_in(self.place(start)):
                raise SpecError(problem)
            raise mistake(
                f"`{start.value}` has no key of its own; inside `{{ }}`, a comma ends a value",
                "put quotes around a value that holds a comma; write each entry as `key: value`",
                self.place(start),
            )
        key = self.value(depth, nullable=False)
        if not isinstance(key, Text):
            remedy = "write `name: value`; if the brackets are text, put the whole value in quotes"
            raise mistake("a key must be a name, not a list or mapping", remedy, self.place(start))
        indented = getattr(start, "value", "")[:1].isspace() and not start.style
        if indented and (slip := slip_on(self.source, start.start_mark.line)):
            raise SpecError(slip)
        return key

    def entry_value(self, depth: int) -> Any:
        """Undoes YAML's split of `{prior: beta(2, 6)}` at the comma."""
        event = self.events.peek_event()
        value = self.value(depth)
        if not isinstance(event, yaml.ScalarEvent) or event.style or "(" not in event.value:
            return value
        return self.rejoined(value, event, depth)

    def rejoined(self, value: Text, event: Any, depth: int) -> Text:
        line, start, end = event.start_mark.line, event.start_mark.column, event.end_mark.column
        unclosed = value.count("(") - value.count(")")
        while unclosed > 0 and self.next_key_has_no_colon():
            if (mark := self.events.peek_event().end_mark).line != line:
                break
            piece, end = self.value(depth, nullable=False), mark.column
            self.value(depth)
            unclosed += piece.count("(") - piece.count(")")
        if end == event.end_mark.column:
            return value
        words = self.source.lines[line][start:end]
        return Text.at(words, self.source.place(line, start, len(words)))

    def next_key_has_no_colon(self) -> bool:
        if not self.events.check_event(yaml.ScalarEvent):
            return False
        end = self.events.peek_event().end_mark
        return _ENTRY_END.match(self.source.lines[end.line], end.column) is not None

    def scalar(self, event: Any) -> Text:
        if event.style in ("|", ">"):
            return Text.at(event.value, self.block_place(event))
        if event.style:
            return Text.at(event.value, self.place(event, inset=1))
        # YAML keeps full-width and no-break spaces at the ends, where nobody can see them.
        text = Text.at(event.value.strip(), self.place(event))
        self.check_comment(text, event.end_mark)
        return text

    def check_comment(self, text: Text, end: Any) -> None:
        if not (comment := _COMMENT.match(self.source.lines[end.line], end.column)):
            return
        cut_bracket = text.count("(") > text.count(")") and ")" in comment[0]
        cut_quote = any(text.count(quote) % 2 and quote in comment[0] for quote in '"`')
        if cut_bracket or cut_quote or re.match(r" #\d", comment[0]):
            raise mistake(
                "` #` starts a comment, which cuts this value short",
                f"put the whole value in quotes: {in_quotes(text + comment[0])}",
                self.source.place(end.line, end.column, len(comment[0])),
            )

    def alias(self, event: Any) -> Any:
        if (anchored := self.anchors.get(event.anchor)) is None:
            raise mistake(
                f"`*{event.anchor}` is a YAML alias, and no `&{event.anchor}` ends before it",
                "if it is text, put the whole value in quotes",
                self.place(event),
            )
        self.count(event, anchored.values, anchored.characters)
        return anchored.value

    def count(self, event: Any, values: int, characters: int) -> None:
        self.values += values
        self.characters += characters
        if self.values > MAX_VALUES or self.characters > MAX_SPEC_SIZE:
            raise mistake(
                f"with aliases written out, the spec passes its limit of {MAX_VALUES:,} keys and "
                f"values or {MAX_SPEC_SIZE:,} characters",
                f"use fewer aliases, or {ROWS_TO_A_FILE}",
                self.place(event),
            )

    def place(self, event: Any, inset: int = 0) -> Place:
        start, end = event.start_mark, event.end_mark
        column = start.column + inset
        last = end.column - inset if end.line == start.line else len(self.source.lines[start.line])
        return self.source.place(start.line, column, last - column)

    def block_place(self, event: Any) -> Place:
        """A `|` or `>` block is pointed at by its first line."""
        if not event.value.strip():
            raise mistake(
                f"`{event.style}` starts a block of text, and this one is empty",
                f"if you mean the character itself, put it in quotes: '{event.style}'",
                self.place(event),
            )
        line = self.source.lines[event.start_mark.line + 1]
        indent = len(line) - len(line.lstrip(" "))
        return self.source.place(event.start_mark.line + 1, indent, len(line) - indent)

    def note(self, fact: str, remedy: str, place: Place | None) -> None:
        self.problems.append(Problem(fact, remedy, place))
