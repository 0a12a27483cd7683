"""Replace a results folder whole or not at all, and never touch a file that is not ours."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from bayesspec.errors import listed, mistake

# It lists our files with their hashes. Whatever it does not list is the user's.
MANIFEST = "manifest.json"
OUR_NAMES = frozenset(
    {
        MANIFEST,
        "spec.yaml",
        "data.csv",
        "forecast_data.csv",
        "answers.json",
        "estimates.csv",
        "curve.csv",
        "forecasts.csv",
        "posterior.nc",
        "report.html",
    }
)


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_manifest(folder: Path) -> dict[str, str]:
    """Our files' hashes by name; nothing if the folder is not one of ours."""
    try:
        files = json.loads((folder / MANIFEST).read_bytes())["bayesspec_files"]
        return {name: str(files[name]) for name in OUR_NAMES if name in files}
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def refuse_foreign(folder: Path) -> None:
    """Results go to a new folder, an empty one, or one that holds earlier results."""
    another = "name a new or empty folder with `--out`"
    if folder.exists() and not folder.is_dir():
        raise mistake(f"{folder} is a file, not a folder", another)
    if Path.cwd().is_relative_to(folder.resolve()):
        raise mistake(f"{folder} holds the working directory, so it cannot be replaced", another)
    if folder.is_dir() and not read_manifest(folder) and (names := sorted(os.listdir(folder))):
        raise mistake(
            f"{folder} holds files that bayesspec did not write: {listed(names, 5)}", another
        )


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Gives an empty folder to fill, which then takes the place of `folder`."""
    folder = folder.resolve()
    new, old, lock = (folder.with_name(f".{folder.name}.{end}") for end in ("new", "old", "lock"))
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock):
            try:
                _settle(folder, new, old)
                refuse_foreign(folder)
                new.mkdir()
                yield new
                _seal(new)
                if folder.exists():
                    folder.rename(old)
                new.rename(folder)
            finally:
                _settle(folder, new, old)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        remedy = "free some space, or name another folder with `--out`; earlier results are intact"
        raise mistake(f"cannot write {folder.name}: {reason}", remedy) from error


def _seal(new: Path) -> None:
    files = {path.name: digest(path) for path in sorted(new.iterdir())}
    (new / MANIFEST).write_text(json.dumps({"bayesspec_files": files}, indent=2) + "\n")


def _settle(folder: Path, new: Path, old: Path) -> None:
    """Finishes or undoes a replacement, whether this run's or that of one that was killed."""
    if old.exists() and not folder.exists():
        old.rename(folder)
    if old.exists():
        _carry_over(old, folder)
    shutil.rmtree(new, ignore_errors=True)


def _carry_over(old: Path, folder: Path) -> None:
    """Moves the user's files across. One of ours that they edited is theirs, and is kept too."""
    ours = read_manifest(old)
    for path in sorted(old.iterdir(), key=lambda path: path.name == MANIFEST):
        is_untouched = path.name in ours and path.is_file() and digest(path) == ours[path.name]
        if is_untouched or path.name == MANIFEST:
            path.unlink()
            continue
        target, copies = folder / path.name, 0
        while target.exists() or target.name in OUR_NAMES:
            copies += 1
            target = folder / f"{path.stem}.yours{'' if copies == 1 else copies}{path.suffix}"
        path.rename(target)
    old.rmdir()
