"""A spec as tidy YAML, and the language as a JSON Schema."""

import re
from collections.abc import Mapping
from typing import Any

import yaml
from pydantic.json_schema import GenerateJsonSchema

from bayesspec.spec.outcomes import OUTCOME_KEYS
from bayesspec.spec.schema import AlternativeSpec, InferenceSpec, QuestionSpec, Section, Spec

_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(\.[0-9]+)?")
_NUMBER_AS_TEXT = {"type": "string", "pattern": r"^\s*[-+]?\.?\d[\d_.eE+-]*\s*$"}


def dump_spec(spec: Spec) -> str:
    """YAML that loads back to an equal spec."""
    sections = [
        yaml.dump({key: value}, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=10**9)
        for key, value in _written(spec).items()
    ]
    return "".join(f"\n{text}" if ":\n" in text else text for text in sections).lstrip("\n")


def json_schema() -> dict[str, Any]:
    schema = Spec.model_json_schema(schema_generator=_AsWritten)
    return {"$schema": _AsWritten.schema_dialect, **schema, "title": "bayesspec"}


class _Row(dict):
    """A mapping that is written on one line."""


def _written(value: Any) -> Any:
    if isinstance(value, Section):
        entries = _entries(value)
        is_bare = isinstance(value, QuestionSpec) and list(entries) == ["ask"]
        return entries["ask"] if is_bare else entries
    if isinstance(value, Mapping):
        return {str(key): _written(item) for key, item in value.items()}
    if isinstance(value, tuple):
        if isinstance(value[0], Mapping):
            return [_Row(_written(row)) for row in value]
        return _written(value[0]) if len(value) == 1 else [_written(item) for item in value]
    return str(value) if isinstance(value, str) else value


def _entries(section: Section) -> dict[str, Any]:
    fields = type(section).model_fields
    return {
        fields[name].alias or name: _written(getattr(section, name))
        for name in sorted(fields, key=OUTCOME_KEYS.__contains__)
        if _is_written(section, name)
    }


def _is_written(section: Section, name: str) -> bool:
    value = getattr(section, name)
    if isinstance(section, InferenceSpec):
        return value is not None
    if isinstance(section, AlternativeSpec):
        return name in section.model_fields_set
    field = type(section).model_fields[name]
    is_default = value == field.get_default(call_default_factory=True)
    is_stated = name in section.model_fields_set and isinstance(value, str | int)
    return not is_default or is_stated or isinstance(value, InferenceSpec)


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_words(self, words: str) -> yaml.Node:
        # `150` needs no quotes, but `010` and `NO` keep theirs for the sake of other YAML readers.
        if number := _PLAIN_NUMBER.fullmatch(words):
            kind = "float" if number[1] else "int"
            return self.represent_scalar(f"tag:yaml.org,2002:{kind}", words)
        needs_escapes = not words.isprintable()
        return self.represent_scalar("tag:yaml.org,2002:str", words, '"' if needs_escapes else None)

    def represent_row(self, row: _Row) -> yaml.Node:
        return self.represent_mapping("tag:yaml.org,2002:map", row, flow_style=True)

    def represent_items(self, items: list[Any]) -> yaml.Node:
        are_names = isinstance(items[0], str | int)
        return self.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=are_names)


_Dumper.add_representer(str, _Dumper.represent_words)
_Dumper.add_representer(_Row, _Dumper.represent_row)
_Dumper.add_representer(list, _Dumper.represent_items)


class _AsWritten(GenerateJsonSchema):
    """Allows what the loader does: an optional key left empty, and a number in quotes."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> dict[str, Any]:
        described = super().default_schema(schema)
        default = described.pop("default", None)
        stated = {"default": default} if default else {}
        return self.get_union_of_schemas([described, {"type": "null"}]) | stated

    def int_schema(self, schema: Any) -> dict[str, Any]:
        return {"anyOf": [super().int_schema(schema), _NUMBER_AS_TEXT]}

    def float_schema(self, schema: Any) -> dict[str, Any]:
        return {"anyOf": [super().float_schema(schema), _NUMBER_AS_TEXT]}
