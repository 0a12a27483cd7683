"""Stands in for parts of an answer that are about to be added. To be deleted then."""

from bayesspec.report import paraphrase as words

if hasattr(words, "remarks"):
    paraphrase, remarks = words.paraphrase, words.remarks
else:
    paraphrase, remarks = (lambda q, _: words.paraphrase(q.ask)), lambda *_: []
