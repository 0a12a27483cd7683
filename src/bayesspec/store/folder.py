"""Replace a results folder whole or not at all, and never touch a file that is not ours."""

import ctypes
import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile

from filelock import FileLock

from bayesspec.errors import listed, mistake

# It lists our files with their hashes. Whatever it does not list is the user's.
MANIFEST = "manifest.json"
ALWAYS_WRITTEN = frozenset({"spec.yaml", "data.csv", "answers.json", "posterior.nc"})
OUR_NAMES = ALWAYS_WRITTEN | {
    MANIFEST,
    "forecast_data.csv",
    "estimates.csv",
    "curve.csv",
    "forecasts.csv",
    "report.html",
}
ANOTHER = "name a new or empty folder with `--out`"
AT_FDCWD, RENAME_EXCHANGE = -100, 2


def digest(path: Path) -> str | None:
    """None for anything but a file that can be read: a pipe would never end."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def read_manifest(folder: Path) -> dict[str, str]:
    """Our files' hashes by name; nothing if the folder is not one of ours."""
    with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
        if (folder / MANIFEST).is_file():
            files = json.loads((folder / MANIFEST).read_bytes())["bayesspec_files"]
            return {name: str(files[name]) for name in OUR_NAMES if name in files}
    return {}


def require_usable(folder: Path) -> None:
    """Refuses now, before a long fit, a destination that `write_folder` would refuse after it."""
    with _explaining_failure(folder):
        _refuse_foreign(folder)
        nearest = next(parent for parent in folder.resolve().parents if parent.exists())
        TemporaryFile(dir=nearest).close()


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    require_usable(folder)
    hashes = {name: hashlib.sha256(files[name]).hexdigest() for name in sorted(files)}
    manifest = json.dumps({"bayesspec_files": hashes}, indent=2) + "\n"
    with _explaining_failure(folder), _replacing(folder.resolve()) as new:
        for name, content in {**files, MANIFEST: manifest.encode()}.items():
            (new / name).write_bytes(content)


def _refuse_foreign(folder: Path) -> None:
    """Results go to a new folder, an empty one, or one that holds earlier results."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise mistake(f"{folder} exists and is not a folder", ANOTHER)
    if Path.cwd().is_relative_to(folder.resolve()):
        raise mistake(f"{folder} holds the working directory, so it cannot be replaced", ANOTHER)
    if folder.is_mount():
        raise mistake(f"{folder} is a mount point, so it cannot be replaced", ANOTHER)
    names = sorted(path.name for path in folder.iterdir()) if folder.is_dir() else []
    if names and not read_manifest(folder):
        fact = f"{folder} holds files that bayesspec did not write: {listed(names, 5)}"
        raise mistake(fact, ANOTHER)


@contextmanager
def _explaining_failure(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "check the free space and your permissions, or name another folder with `--out`"
        raise mistake(f"cannot write {folder}: {error.strerror or error}", remedy) from error


@contextmanager
def _replacing(folder: Path) -> Iterator[Path]:
    """Gives an empty folder to fill, which then takes the place of `folder`."""
    partial, spare, lock = (
        folder.with_name(f".{folder.name}.bayesspec-{end}") for end in ("partial", "spare", "lock")
    )
    folder.parent.mkdir(parents=True, exist_ok=True)
    with _locked(lock):
        try:
            _settle(folder, partial, spare)
            _refuse_foreign(folder)
            partial.mkdir()
            yield partial
            if folder.exists():
                shutil.copymode(folder, partial)
                _swap(folder, partial, spare)
            else:
                partial.rename(folder)
        finally:
            _settle(folder, partial, spare)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    with FileLock(path):
        try:
            yield
        finally:
            # Safe while it is held: filelock retries if the file that it has locked is gone.
            with suppress(OSError):
                path.unlink()


def _swap(folder: Path, new: Path, spare: Path) -> None:
    """Puts `new` at `folder` and the earlier results at `spare`, in one step where that can be."""
    new.rename(spare)
    if not _exchange(spare, folder):
        spare.rename(new)
        folder.rename(spare)
        new.rename(folder)


def _exchange(first: Path, second: Path) -> bool:
    """Whether the system could swap two names at once, which Python has no call for."""
    call = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    arguments = AT_FDCWD, bytes(first), AT_FDCWD, bytes(second), RENAME_EXCHANGE
    return call is not None and call(*arguments) == 0


def _settle(folder: Path, partial: Path, spare: Path) -> None:
    """Finishes or undoes a replacement, whether this run's or that of one that was killed."""
    if spare.is_dir() and not spare.is_symlink():
        if folder.exists():
            _carry_over(spare, folder)
        else:
            spare.rename(folder)
    shutil.rmtree(partial, ignore_errors=True)


def _carry_over(old: Path, folder: Path) -> None:
    """Moves the user's files across first. One of ours that they edited is theirs, and is kept."""
    ours = read_manifest(old)
    for path in sorted(old.iterdir(), key=lambda path: (path.name == MANIFEST, path.name in ours)):
        if path.name == MANIFEST or (path.name in ours and digest(path) == ours[path.name]):
            path.unlink()
        else:
            path.rename(_unused_name(folder, path))
    old.rmdir()


def _unused_name(folder: Path, path: Path) -> Path:
    target, copies = folder / path.name, 0
    while os.path.lexists(target) or target.name in OUR_NAMES:
        copies += 1
        target = folder / f"{path.stem}.yours{'' if copies == 1 else copies}{path.suffix}"
    return target
