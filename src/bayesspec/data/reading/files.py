"""A file's bytes, and which reader they go to."""

import hashlib
import re
import stat
from itertools import islice
from pathlib import Path, PureWindowsPath

from bayesspec.data.reading.access import is_within_reach, resolved
from bayesspec.data.reading.delimited import read_delimited
from bayesspec.data.reading.frames import read_parquet
from bayesspec.data.reading.sheet import Request, Sheet
from bayesspec.data.reading.workbook import is_page, read_page, read_workbook
from bayesspec.data.record import Source
from bayesspec.data.table import shorten
from bayesspec.errors import mistake, place_of, suggest
from bayesspec.runtime.decoding import decode
from bayesspec.runtime.hashing import has_hash
from bayesspec.runtime.shell import command_line
from bayesspec.spec.schema import FileSpec

MAX_FILE_BYTES = 2**30

_WORD_BEYOND_ASCII = re.compile(r"[A-Za-z]{0,20}[^\x00-\x7f][^\x00-@]{0,20}")


def read_file(source: FileSpec, folder: Path, request: Request) -> tuple[Sheet, Source]:
    name = PureWindowsPath(source.file or "").name  # It knows both kinds of slash.
    _require_reach(source, folder, request)
    raw = _read_bytes(source, folder)
    digest = hashlib.sha256(raw).hexdigest()
    if source.sha256 is not None and not has_hash(raw, source.sha256.strip()):
        raise mistake(
            f"the data changed: {name} is not the file that `sha256` describes",
            f"restore the original file, or accept this one with `sha256: {digest}`",
            place_of(source.sha256),
        )
    if raw.startswith(b"PAR1") or name.lower().endswith(".parquet"):
        return read_parquet(raw, name, source, request), Source(name, digest)
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        sheet, title = read_workbook(raw, name, source, request)
        return sheet, Source(name, digest, sheet=title)
    text, encoding = _decode(raw, name, source)
    is_guess = not (source.encoding or encoding.startswith(("utf", "ascii")))
    example = _example(text) if is_guess else None
    if is_page(text):
        sheet, title = read_page(text, name, source, request)
        return sheet, Source(name, digest, encoding, example, title)
    return read_delimited(text, name, source, request), Source(name, digest, encoding, example)


def _example(text: str) -> str | None:
    """A word by which a reader can tell whether the encoding is right."""
    words = (match[0] for match in _WORD_BEYOND_ASCII.finditer(text))
    first = next(words, None)
    best = next((word for word in [first or "", *islice(words, 200)] if word.isalpha()), first)
    return best and shorten(best)


def _require_reach(source: FileSpec, folder: Path, request: Request) -> None:
    """This comes first, so that an error tells a stranger nothing about other files."""
    given = source.file or ""
    if request.allowed is None or "\0" in given:
        return
    if not is_within_reach(folder / given, folder, request.allowed):
        option = command_line(["--allow", str(resolved(folder / given))])
        raise mistake(
            f"`{given}` is outside the spec's folder, and a spec reads only what came with it",
            f"what it reads can end up in the results; if you mean it to, add `{option}` "
            "(`allow=` in Python), or put the file beside the spec",
            place_of(source.file),
        )


def _read_bytes(source: FileSpec, folder: Path) -> bytes:
    given, place = source.file or "", place_of(source.file)
    if re.match(r"[a-zA-Z][\w+.-]+://", given):
        remedy = "download the file, put it beside the spec, and give its name"
        raise mistake(f"`{given}` is a URL, and bayesspec never fetches data", remedy, place)
    path = folder / given
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            kind = "a folder" if path.is_dir() else "a device or a pipe"
            raise mistake(f"`{given}` is {kind}", "name a CSV, TSV, Excel or Parquet file", place)
        if status.st_size > MAX_FILE_BYTES:
            remedy = "export only the columns that the spec uses, or save it as Parquet"
            raise mistake(f"`{given}` is larger than the limit of 1 GiB", remedy, place)
        with path.open("rb") as file:
            return file.read(status.st_size)
    except FileNotFoundError:
        raise mistake(f"there is no file `{given}`", _where_to_look(path), place) from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        remedy = "check the path and the file's permissions"
        raise mistake(f"`{given}` cannot be read: {reason}", remedy, place) from None


def _where_to_look(path: Path) -> str:
    suffixes = {".csv", ".tsv", ".xlsx", ".xls", ".parquet", path.suffix.lower()}
    nearby = sorted(p.name for p in path.parent.glob("*.*") if p.suffix.lower() in suffixes)
    rule = "a path starts from the folder that holds the spec"
    return f"{suggest(path.name, nearby, 'tables there')}; {rule}" if nearby else rule


def _decode(raw: bytes, name: str, source: FileSpec) -> tuple[str, str]:
    try:
        return decode(raw, source.encoding)
    except LookupError:
        fact = f"there is no text encoding called `{source.encoding}`"
        remedy = "common ones are utf-8, utf-16, cp1252, cp1250, cp932 and gbk"
    except ValueError:
        fact = f"{name} is not text in {source.encoding or 'any of the usual encodings'}"
        remedy = "save it as CSV in UTF-8, or name its encoding, as in `encoding: cp1250`"
    raise mistake(fact, remedy, place_of(source.encoding or source.file))
