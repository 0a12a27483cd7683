"""Bytes to text, for specs and tables alike."""

import chardet

# Left free, the detector reads a short Windows-1252 file as 1250, and Peña becomes Peńa.
LIKELY_ENCODINGS = [
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp932",
]  # fmt: skip


def decode(raw: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text and its encoding's name. Raises UnicodeError, or LookupError for an unknown name."""
    encoding = encoding or chardet.detect(
        raw, max_bytes=len(raw) + 1, include_encodings=LIKELY_ENCODINGS, compat_names=False
    ).get("encoding")
    if encoding is None:
        raise UnicodeError("not text")
    return raw.decode(encoding).removeprefix("\ufeff"), encoding
