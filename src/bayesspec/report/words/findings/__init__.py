"""The words for every kind of finding: what was found, and what to do about it."""
