"""Hashes of text files, whose line ends git may have changed on the way (`core.autocrlf`)."""

import hashlib
from collections.abc import Iterator


def has_hash(text: bytes, sha256: str) -> bool:
    """Whether `text` has this SHA-256, as it is or with other line ends."""
    return any(hashlib.sha256(form).hexdigest() == sha256.lower() for form in _forms(text))


def _forms(text: bytes) -> Iterator[bytes]:
    yield text
    unix = text.replace(b"\r\n", b"\n")
    yield unix
    yield unix.replace(b"\n", b"\r\n")
    # A CSV writer ends rows with CRLF, and leaves alone a line break inside quotes.
    parts = unix.split(b'"')
    parts[::2] = [part.replace(b"\n", b"\r\n") for part in parts[::2]]
    yield b'"'.join(parts)
