"""The user's shell: its quoting, for commands to copy, and its pipes."""

import errno
import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from bayesspec.errors import mistake

CLOSED_PIPE = (errno.EPIPE, errno.EINVAL)  # Windows gives the second.
_PLAIN_ON_WINDOWS = re.compile(r"[\w.:/\\+-]+")


def command_line(words: Iterable[object]) -> str:
    texts = map(str, words)
    return " ".join(map(_for_windows, texts)) if sys.platform == "win32" else shlex.join(texts)


def _for_windows(word: str) -> str:
    """In double quotes, which cmd.exe and PowerShell both remove; cmd.exe keeps single ones."""
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    # A backslash before a quote would escape it.
    return '"' + re.sub(r'(\\+)(?="|$)', r"\1\1", word).replace('"', '""') + '"'


@contextmanager
def printing() -> Iterator[None]:
    """A reader that has seen enough, as `head` has, stops neither the command nor its results."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno not in CLOSED_PIPE:
            raise mistake(f"cannot print: {error.strerror}", "send the output elsewhere") from error
