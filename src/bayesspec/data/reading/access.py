"""Which files a spec may read. It may be a stranger's, and results are made to be shared."""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path


def is_within_reach(path: Path, folder: Path, allowed: Iterable[Path] = ()) -> bool:
    """Whether a file, links resolved, came with the spec in `folder`, or the user allowed it."""
    path, folder = resolved(path), resolved(folder)
    if any(path.is_relative_to(resolved(root)) for root in allowed):
        return True
    if _holds_home(folder):  # Of all that is below it, next to nothing came with the spec.
        return path.parent in (folder, folder / "data") and not path.name.startswith(".")
    tops = takewhile(lambda top: not _holds_home(top), (folder, *folder.parents))
    tree = next((top for top in tops if os.path.exists(top / ".git")), folder)  # noqa: PTH110
    # Git's own files are not part of the work tree, and can hold a password.
    return path.is_relative_to(tree) and ".git" not in map(str.lower, path.relative_to(tree).parts)


def _holds_home(folder: Path) -> bool:
    """Whether this is the user's home folder, or one above it."""
    with suppress(OSError, RuntimeError):  # An account may have no home.
        home = resolved(Path.home())
        return any(top.exists() and folder.samefile(top) for top in (home, *home.parents))
    return False


def resolved(path: Path) -> Path:
    """Unlike `Path.resolve`, this leaves a loop of links for the reader to report."""
    return Path(os.path.realpath(path))
