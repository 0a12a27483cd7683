"""Replace a results folder whole or not at all, and never touch a file that is not ours."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock

from bayesspec.errors import listed, mistake
from bayesspec.runtime.hashing import has_hash
from bayesspec.runtime.interrupts import held

# It lists our files with their hashes. Whatever it does not list is the user's.
MANIFEST = "manifest.json"
ALWAYS_WRITTEN = frozenset({"spec.yaml", "data.csv", "answers.json", "posterior.nc"})
OUR_NAMES = ALWAYS_WRITTEN | {
    MANIFEST,
    "forecast_data.csv",
    "estimates.csv",
    "curve.csv",
    "forecasts.csv",
    "backtest.csv",
    "groups.csv",
    "report.html",
}
ANOTHER = "name a new or empty folder with `--out`"
PROBE = ".bayesspec-probe"
# What Finder and Explorer leave in any folder that they show, and a killed run may.
LITTER = frozenset({".DS_Store", ".localized", "Thumbs.db", "desktop.ini", PROBE})
# On Windows, a virus scanner or the search index holds a new file for a moment.
PAUSES_SECONDS = (0.05, 0.2, 0.5)
LONGEST_HIDDEN_STEM = 200  # bytes, of the 255 that a name may have

type Content = bytes | Callable[[Path], None]  # or what writes a file too large to hold twice


def is_plain_file(path: Path) -> bool:
    """Not a link, which could lead out of the folder, nor a pipe, which would never end."""
    return path.is_file() and not path.is_symlink()


def digest(path: Path) -> str | None:
    """None for anything but a plain file that can be read."""
    with suppress(OSError):
        if is_plain_file(path):
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def is_as_written(path: Path, sha256: str | None) -> bool:
    """Whether a file has the hash that was recorded, but for the line ends of a text."""
    if not (sha256 and (found := digest(path))):
        return False
    return found == sha256 or (path.suffix != ".nc" and has_hash(path.read_bytes(), sha256))


def read_manifest(folder: Path) -> dict[str, str]:
    """Our files' hashes by name; nothing if the folder is not one of ours."""
    with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
        if is_plain_file(folder / MANIFEST):
            files = json.loads((folder / MANIFEST).read_bytes())["bayesspec_files"]
            return {name: str(files[name]) for name in OUR_NAMES if name in files}
    return {}


def require_usable(folder: Path) -> None:
    """Refuses now, before a long fit, a destination that `write_folder` would refuse after it."""
    with _explaining_failure(folder):
        _refuse_irreplaceable(folder)
        _refuse_foreign(folder)
        nearest = next(parent for parent in folder.resolve().parents if parent.exists())
        for place in (nearest, folder) if folder.exists() else (nearest,):
            _probe(place)
        for name in folder.resolve().relative_to(nearest).parts:
            with suppress(FileNotFoundError):  # Any other error says that the name is impossible.
                (nearest / name).lstat()


def _probe(folder: Path) -> None:
    """Tries to write. On Windows, `tempfile` takes a refusal for a name in use, and tries on."""
    with held(), suppress(FileNotFoundError):  # Another run may be trying too.
        with suppress(FileExistsError):
            (folder / PROBE).mkdir()
        (folder / PROBE).rmdir()


def write_folder(folder: Path, files: Mapping[str, Content]) -> None:
    with _explaining_failure(folder), _replacing(folder) as new:
        for name, content in files.items():
            if callable(content):
                content(new / name)
            else:
                (new / name).write_bytes(content)
        hashes = {name: digest(new / name) for name in sorted(files)}
        manifest = json.dumps({"bayesspec_files": hashes}, indent=2) + "\n"
        (new / MANIFEST).write_bytes(manifest.encode())


def _refuse_irreplaceable(folder: Path) -> None:
    if Path.cwd().is_relative_to(folder.resolve()):
        raise mistake(f"{folder} holds the working directory, so it cannot be replaced", ANOTHER)
    if folder.resolve().is_mount():
        raise mistake(f"{folder} is a mount point, so it cannot be replaced", ANOTHER)


def _refuse_foreign(folder: Path) -> None:
    """Results go to a new folder, an empty one, or one that holds earlier results."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise mistake(f"{folder} exists and is not a folder", ANOTHER)
    names = sorted(path.name for path in folder.iterdir()) if folder.is_dir() else []
    names = [name for name in names if name not in LITTER and not name.startswith("._")]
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
    except (ValueError, RuntimeError) as error:  # A NUL in the name, or a loop of links.
        raise mistake(f"cannot write {folder}: {error}", ANOTHER) from error


@contextmanager
def _replacing(named: Path) -> Iterator[Path]:
    """Gives an empty folder to fill, which then takes the place of the named one."""
    _refuse_irreplaceable(named)
    folder = named.resolve()
    partial, spare, lock = (_hidden_beside(folder, end) for end in ("partial", "spare", "lock"))
    folder.parent.mkdir(parents=True, exist_ok=True)
    _probe(folder.parent)  # On Windows, the lock too would try for ever.
    with _locked(lock):
        try:
            with held():
                _settle(folder, partial, spare)
            _refuse_foreign(named)
            partial.mkdir()
            yield partial
            with held():
                _swap(folder, partial, spare)
                _settle(folder, partial, spare)
        finally:
            with held():
                _settle(folder, partial, spare)


def _hidden_beside(folder: Path, purpose: str) -> Path:
    stem = os.fsencode(folder.name)
    name = folder.name if len(stem) <= LONGEST_HIDDEN_STEM else hashlib.sha256(stem).hexdigest()
    return folder.with_name(f".{name}.bayesspec-{purpose}")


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
    """Puts the earlier results at `spare`, and `new` in their place; or else `new` beside them."""
    try:
        if folder.exists():
            shutil.copymode(folder, new)
            _rename_patiently(folder, spare)
        _rename_patiently(new, folder)
    except OSError as error:
        names = (folder.with_name(f"{folder.stem}-{n}{folder.suffix}") for n in count(2))
        beside = next(name for name in names if not os.path.lexists(name))
        _rename_patiently(new, beside)
        raise mistake(
            f"cannot replace {folder}: {error.strerror}. The new results are whole, in {beside}",
            "use them there; before the next run, close any program that has one of the "
            "earlier files open, such as Excel",
        ) from error


def _rename_patiently(path: Path, target: Path) -> None:
    for pause in PAUSES_SECONDS:
        with suppress(PermissionError):
            path.rename(target)
            return
        time.sleep(pause)
    path.rename(target)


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
        if path.name == MANIFEST or is_as_written(path, ours.get(path.name)):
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
