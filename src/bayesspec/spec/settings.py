"""`--set model.curve=age`: changes to a spec, made before it is validated."""

import re
from collections.abc import Mapping
from typing import Any

from bayesspec.errors import Mistakes, Place, Text, mistake
from bayesspec.spec.reader import NULLS, read_yaml
from bayesspec.spec.source import SpecText

MAX_KEYS = 4

# Brackets and backticks shield the dots and equals signs in a key such as `spline(age, df=4)`.
_KEY = re.compile(r"(?:\([^()]*\)|`[^`]*`|[^.=])++")
_PATH = re.compile(rf"{_KEY.pattern}(?:\.{_KEY.pattern}){{0,{MAX_KEYS - 1}}}= *")


class _Setting(SpecText):
    """The value of a setting, whose places are shown within the whole of it."""

    def __init__(self, path: str, value: str) -> None:
        super().__init__(value, f"--set {path}{value}")
        self.path = path

    def place(self, line: int, column: int, width: int = 1) -> Place:
        excerpt = self.path + self.lines[line]
        return Place(self.origin, 0, len(self.path) + column + 1, max(width, 1), excerpt)


def with_setting(tree: Mapping[str, Any], setting: str, mistakes: Mistakes) -> dict[str, Any]:
    if not (path := _PATH.match(setting)):
        raise mistake(
            "a setting is a key's path, then `=`, then a value",
            "write it like `--set model.curve=age` or `--set inference.seed=2`",
            Place(f"--set {setting}"),
        )
    source = _Setting(path[0], setting[path.end() :])
    keys = [
        Text.at(key[0].strip(), source.place(0, key.start() - path.end(), len(key[0])))
        for key in _KEY.finditer(path[0].rstrip())
    ]
    # Inside an alternative, null is itself a value: it unsets the model's key.
    null_removes = keys[0] != "alternatives" or len(keys) <= 2
    return _changed(tree, keys, _value(source, mistakes), null_removes)


def _value(source: _Setting, mistakes: Mistakes) -> Any:
    if source.text.startswith(("[", "{", "'", '"')):
        return read_yaml(source, mistakes)
    source.check()
    # The shell has taken one pair of quotes already, so `: ` and backticks need no second pair.
    words = source.text.rstrip()
    return None if words in NULLS else Text.at(words, source.place(0, 0, len(words)))


def _changed(
    section: Mapping[str, Any], keys: list[Text], value: Any, null_removes: bool, parent: str = ""
) -> dict[str, Any]:
    """A changed copy, since an alias or the caller may share the original."""
    key, *deeper = keys
    if not deeper and value is None and null_removes and key in section:
        return {name: item for name, item in section.items() if name != key}
    if not deeper:
        return {**section, key: value}
    inner = section.get(key) or {}
    if parent == "questions" and isinstance(inner, str):
        inner = {"ask": inner}
    if not isinstance(inner, Mapping):
        remedy = f"set `{key}` as a whole"
        raise mistake(f"`{key}` has no keys inside it to set", remedy, deeper[0].place)
    return {**section, key: _changed(inner, deeper, value, null_removes, key)}
