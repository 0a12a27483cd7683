"""The results folder: writing, reading and verifying it."""
