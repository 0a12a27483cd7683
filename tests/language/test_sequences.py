"""Functions over rows, against pandas on shuffled rows with gaps."""

import numpy as np
import pandas as pd
import pytest

from bayesspec.data.expressions import Evaluator
from bayesspec.data.reading.frames import read_inline
from bayesspec.data.reading.sheet import Request
from bayesspec.errors import SpecError
from bayesspec.language.parse import parse
from bayesspec.runtime import threads
from bayesspec.spec.schema import FileSpec


def computed(frame, text):
    table = read_inline(frame.astype(str).to_dict("records"), "data", FileSpec(), Request()).table
    return Evaluator(table).numbers(parse(text))


GRID = pd.MultiIndex.from_product([[*"abc"], [*"xy"], range(1990, 2010)], names=[*"pqt"])
FULL = pd.DataFrame({"x": np.random.default_rng(1).integers(0, 9, len(GRID))}, GRID)
KEPT = FULL.sample(frac=0.8, random_state=2)
GAPPED = KEPT.reindex(GRID).x.groupby(level=["p", "q"])
PACKED = KEPT.sort_index().x.groupby(level=["p", "q"])


def longest_run(x):
    return (x > 2).groupby((~(x > 2)).cumsum()).sum().max()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("lag(x, along=t", PACKED.shift()),
        ("lag(x, 3, along=t", PACKED.shift(3)),
        ("rolling(x, 1, along=t", KEPT.x),
        ("rolling(x, 3, along=t", GAPPED.transform(lambda x: x.rolling(3).mean())),
        (
            "rolling(x, 6, along=rank(-t, per=[p, q])",
            PACKED.transform(lambda x: x.rolling(6).mean()),
        ),
        ("streak(x > 2, along=t", GAPPED.transform(longest_run)),
        ("rank(x", PACKED.rank(method="min", ascending=False)),
        ("median(x", PACKED.transform("median")),
        ("sd(x", PACKED.transform("std")),
        ("sum(x", PACKED.transform("sum")),
        ("min(x", PACKED.transform("min")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_function_within_groups_matches_pandas(text, expected, monkeypatch):
    monkeypatch.setattr(threads, "BLOCK_CELLS", 7)  # Groups then straddle blocks.
    found = computed(KEPT.reset_index(), f"{text}, per=[p, q])")
    assert found == pytest.approx(expected.reindex(KEPT.index).to_numpy(), nan_ok=True)


@pytest.mark.parametrize(
    ("times", "longest"),
    [
        ([2000, 2004, 2008, 2016], 3),
        ([1950, 1952], 1),
        ([1990, 1992, 1995], 1),
        ([0, 2, 4, 6, 8, 10, 12, 13, 17], 8),
        ([0.1, 0.2, 0.3, 0.5], 3),
        (["2024-01-01", "2024-01-08", "2024-01-15", "2024-01-29"], 3),
        (["2024-01-01", "2024-02-01", "2024-03-01", "2024-05-01"], 3),
        (["2023-12-31", "2024-01-31", "2024-02-29", "2024-04-30"], 3),
        (["2023-02-28", "2023-03-01", "2023-03-03"], 2),
    ],
)
def test_a_run_follows_the_tables_own_step(times, longest):
    assert computed(pd.DataFrame({"t": times}), "streak(true, along=t)")[0] == longest


def test_times_without_a_step_are_refused_and_the_remedy_works():
    visits = pd.DataFrame({"t": [0, 1, 3, 6, 12, 24] * 2, "p": [*"aaaaaabbbbbb"]})
    with pytest.raises(SpecError, match="8 of its 10 intervals") as refusal:
        computed(visits, "streak(true, along=t, per=p)")
    along = refusal.value.problems[0].remedy.split("`")[1]
    assert computed(visits, f"streak(true, {along}, per=p)")[0] == 6
