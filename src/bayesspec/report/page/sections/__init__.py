"""The sections of the HTML report, each a list of blocks."""
