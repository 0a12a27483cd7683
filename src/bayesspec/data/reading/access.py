"""Which files a spec may read. It may be a stranger's, and results are made to be shared."""

import os
from collections.abc import Iterable
from pathlib import Path


def is_within_reach(path: Path, folder: Path, allowed: Iterable[Path] = ()) -> bool:
    """Whether a file, links resolved, came with the spec in `folder`, or the user allowed it."""
    path, folder = resolved(path), resolved(folder)
    if any(path.is_relative_to(resolved(root)) for root in allowed):
        return True
    tree = next((top for top in (folder, *folder.parents) if os.path.exists(top / ".git")), folder)  # noqa: PTH110
    # Git's own files are not part of the work tree, and can hold a password.
    return path.is_relative_to(tree) and ".git" not in map(str.lower, path.relative_to(tree).parts)


def resolved(path: Path) -> Path:
    """Unlike `Path.resolve`, this leaves a loop of links for the reader to report."""
    return Path(os.path.realpath(path))
