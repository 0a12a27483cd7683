"""Write new files, all of them or none."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from bayesspec.errors import mistake
from bayesspec.runtime.interrupts import held


def write_new(files: Mapping[Path, bytes]) -> list[Path]:
    """A file that is there already is left alone, and must have the same content."""
    with held(), ExitStack() as undo:
        for path, content in files.items():
            try:
                if not path.exists():
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.touch(exist_ok=False)
                    undo.callback(path.unlink)
                    path.write_bytes(content)
                elif path.read_bytes() != content:
                    remedy = "move or rename it, or work in another folder"
                    raise mistake(f"{path} already exists", remedy)
            except OSError as error:
                remedy = "check the free space and your permissions, or work in another folder"
                raise mistake(f"cannot write {path}: {error.strerror}", remedy) from error
        undo.pop_all()
    return list(files)
