"""A file's bytes, and which reader they go to."""

import hashlib
import re
import stat
from dataclasses import replace
from itertools import islice
from pathlib import Path, PureWindowsPath

from bayesspec.data.reading.access import is_within_reach, resolved
from bayesspec.data.reading.contents import MAX_BYTES, TABLE_NAME, Contents
from bayesspec.data.reading.formats import binary_format, text_format
from bayesspec.data.reading.sheet import Request, Sheet
from bayesspec.data.record import Source
from bayesspec.data.table import shorten
from bayesspec.errors import mistake, place_of, suggest
from bayesspec.runtime.decoding import decode
from bayesspec.runtime.hashing import has_hash
from bayesspec.runtime.shell import command_line
from bayesspec.spec.schema import FileSpec

MAX_LAYERS = 3  # An archive can be made to hold itself.

_FENCED = re.compile(r"\s*```\w*(.*)```\s*", re.S)  # as copied from a chat or a readme
_DECLARED = re.compile(rb"""\s*<.{0,2000}?(?:charset|encoding)=["']?([\w-]+)""", re.S | re.I)
# Browsers read these as the larger sets that Windows made of them.
_WIDENED = {"iso-8859-1": "cp1252", "shift_jis": "cp932", "x-sjis": "cp932", "gb2312": "gbk"}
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
    file = Contents(name, raw, source, request)
    for _ in range(MAX_LAYERS):
        if (form := binary_format(file.raw)) is None:
            text, encoding, is_guess = _decode(file)
            text = fenced[1] if (fenced := _FENCED.fullmatch(text)) else text
            sheet = text_format(text).read(replace(file, text=text))
            example = _example(text) if is_guess else None
            return sheet, Source(file.name, digest, encoding, example, sheet.title)
        if isinstance(found := form.read(file), Sheet):
            return found, Source(file.name, digest, sheet=found.title)
        file = found
    raise file.mistake("is packed too many times over", "unpack it, and name the table")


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
            raise mistake(f"`{given}` is {kind}", "name a file that holds a table", place)
        if status.st_size > MAX_BYTES:
            remedy = "export only the rows and columns that the spec uses"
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
    files = path.parent.glob("*.*")
    nearby = sorted(p.name for p in files if TABLE_NAME.search(p.name) or p.suffix == path.suffix)
    rule = "a path starts from the folder that holds the spec"
    return f"{suggest(path.name, nearby, 'tables there')}; {rule}" if nearby else rule


def _decode(file: Contents) -> tuple[str, str, bool]:
    """The text, its encoding, and whether that is a guess."""
    stated = file.source.encoding or _declared(file.raw)
    try:
        text, encoding = decode(file.raw, stated)
        return text, encoding, not (stated or encoding.startswith(("utf", "ascii")))
    except LookupError:
        fact = f"there is no text encoding called `{stated}`"
        remedy = "state `encoding`; common ones are utf-8, utf-16, cp1252, cp1250, cp932 and gbk"
    except ValueError:
        fact = f"{file.name} is not text in {stated or 'any of the usual encodings'}"
        remedy = "save it as CSV in UTF-8, or name its encoding, as in `encoding: cp1250`"
    raise mistake(fact, remedy, place_of(file.source.encoding or file.source.file))


def _declared(raw: bytes) -> str | None:
    """A page's own word for its encoding, unless it has since been saved in or out of UTF-8."""
    if not (found := _DECLARED.match(raw)) or raw.decode(errors="ignore").encode() == raw:
        return None
    name = found[1].decode().lower()
    return None if name.startswith("utf") else _WIDENED.get(name, name)
