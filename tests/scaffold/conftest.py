from pathlib import Path

import pytest

import bayesspec
from bayesspec.data.dataset import read_data, split_rows
from bayesspec.scaffold.starter import start_from
from bayesspec.spec.load import load_spec


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Runs `init` on a table, and gives the spec, the rows as (label, y, size), and the notes."""
    monkeypatch.chdir(tmp_path)

    def on(content, **stated):
        Path("t.csv").write_text(content, encoding="utf-8")
        starter = start_from(Path("t.csv"), Path(), stated)
        bayesspec.load(starter.spec).check()
        spec = load_spec(starter.spec)
        rows = split_rows(spec, read_data(spec))[0]
        seen = list(zip(rows.labels, rows.y.tolist(), rows.size.tolist(), strict=True))
        return spec, seen, " ".join(starter.notes)

    return on
