"""Commands for the user to copy, in the quoting of their own shell."""

import re
import shlex
import sys
from collections.abc import Iterable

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
