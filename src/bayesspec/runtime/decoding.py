"""Bytes to text, for specs and tables alike."""

from math import inf

from charset_normalizer import from_bytes

# Left free, the detector reads a short Windows-1252 file as 1250, and Peña becomes Peńa.
LIKELY_ENCODINGS = ["utf_8", "utf_16", "cp932", "cp1252"]


def decode(raw: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text and its encoding's name. Raises UnicodeError, or LookupError for an unknown name."""
    if encoding is not None:
        return raw.decode(encoding).removeprefix("\ufeff"), encoding
    readings = from_bytes(raw, cp_isolation=LIKELY_ENCODINGS, threshold=inf)
    if not readings:
        raise UnicodeError("not text in UTF-8, UTF-16, Shift JIS or Windows-1252")
    # Ranked by tidiness alone, a short UTF-8 file with a `€` in it can lose to Shift JIS.
    best = min(readings, key=lambda reading: reading.encoding != "utf_8")
    return str(best), best.encoding
