"""The one table that a gzip, bzip2, xz or zip file holds."""

import io
import re
from dataclasses import replace
from importlib import import_module
from pathlib import PurePosixPath
from zipfile import ZipFile

from bayesspec.data.reading.contents import MAX_BYTES, TABLE_NAME, Contents
from bayesspec.data.table import yaml_key
from bayesspec.errors import listed


def decompress(module: str, file: Contents) -> Contents:
    unpacked = io.BytesIO()
    with import_module(module).open(io.BytesIO(file.raw)) as stream:
        while unpacked.write(stream.read(2**24)):
            file.require_size(unpacked.tell())
    return replace(file, raw=unpacked.getvalue())


def open_zip(file: Contents) -> ZipFile:
    archive = ZipFile(io.BytesIO(file.raw))
    file.require_size(sum(member.file_size for member in archive.infolist()))
    return archive


def member_bytes(archive: ZipFile, name: str) -> bytes:
    with archive.open(name) as stream:
        return stream.read(MAX_BYTES)  # `ZipFile.read` would inflate past a false size.


def unzip(file: Contents) -> Contents:
    """A readme or a licence may lie beside the table. Among several tables, `sheet` chooses."""
    archive = open_zip(file)
    # macOS adds a hidden twin of each file.
    names = [name for name in archive.namelist() if not re.search(r"/$|(?:^|/)\.[^./]", name)]
    tables = [*filter(TABLE_NAME.search, names)] or names
    if (sheet := file.source.sheet) in names or (sheet and len(tables) > 1):
        tables = [file.stated(names) or ""]
        file = replace(file, source=file.source.model_copy(update={"sheet": None}))
    if len(tables) != 1:
        remedy = f"name the table with `sheet`: {listed(map(yaml_key, tables))}"
        raise file.mistake(f"holds {len(tables)} files", remedy if tables else "export it again")
    name = f"{file.name}, {PurePosixPath(tables[0]).name}"
    return replace(file, name=name, raw=member_bytes(archive, tables[0]))
