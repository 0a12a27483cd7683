"""A spec's text, and the places in it."""

import re
from functools import cached_property
from pathlib import Path

from yaml.reader import Reader

from bayesspec.errors import Place, SpecError, mistake, suggest
from bayesspec.runtime.decoding import decode

MAX_SPEC_SIZE = 2_000_000
ROWS_TO_A_FILE = "put the rows in a CSV file, and name it in `data.file`"

_DATA_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xls", ".ods", ".html", ".parquet"}
_YAML_LINE_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")


class SpecText:
    """YAML text under the name that its author knows it by."""

    def __init__(self, text: str, origin: str) -> None:
        self.text = text.lstrip("\ufeff")
        self.origin = origin

    @cached_property
    def lines(self) -> list[str]:
        # The parser can stop one line past the last.
        return [*_YAML_LINE_BREAK.split(self.text), ""]

    def place(self, line: int, column: int, width: int = 1) -> Place:
        """`line` and `column` count from 0, as the parser's do."""
        return Place(self.origin, line + 1, column + 1, max(width, 1), self.lines[line])

    def check(self) -> None:
        if len(self.text) > MAX_SPEC_SIZE:
            raise _too_large(self.origin)
        if odd := Reader.NON_PRINTABLE.search(self.text):
            earlier = _YAML_LINE_BREAK.split(self.text[: odd.start()])
            raise mistake(
                f"the character U+{ord(odd[0]):04X} cannot be part of a spec",
                "delete it; if there are many, save the spec as UTF-8 text",
                self.place(len(earlier) - 1, len(earlier[-1])),
            )


def read_spec_file(path: Path) -> str:
    try:
        _check_kind(path)
        with path.open("rb") as file:
            raw = file.read(MAX_SPEC_SIZE + 1)
        if len(raw) > MAX_SPEC_SIZE:
            raise _too_large(path.name)
        return decode(raw)[0]
    except UnicodeError:
        raise mistake(f"{path.name} is not a text file", "save the spec as UTF-8 text") from None
    except OSError as error:
        raise mistake(
            f"cannot read {path}: {error.strerror}", "check the path, and that you may read it"
        ) from None


def _too_large(origin: str) -> SpecError:
    limit = f"{MAX_SPEC_SIZE // 10**6} MB"
    return mistake(f"{origin} is larger than {limit}, the limit for a spec", ROWS_TO_A_FILE)


def _check_kind(path: Path) -> None:
    if not path.exists():
        raise mistake(f"there is no file {path}", _specs_nearby(path.parent, path.name))
    if path.is_dir():
        raise mistake(f"{path} is a folder, not a spec", _specs_nearby(path, "spec.yaml"))
    if not path.is_file():
        raise mistake(f"{path} is a device or a pipe, not a file", "save the spec to a file")
    if path.suffix.lower() in _DATA_SUFFIXES:
        raise mistake(
            f"{path.name} is a data file, not a spec",
            f"`bayesspec init {path}` writes a starter spec for it",
        )


def _specs_nearby(folder: Path, wanted: str) -> str:
    if names := sorted(path.name for path in folder.glob("*.y*ml")):
        return suggest(wanted, names, "specs in that folder")
    return "give the path of a YAML spec; `bayesspec init --example ty_cobb` writes one to try"
