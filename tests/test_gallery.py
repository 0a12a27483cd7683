"""Every shipped spec gives the figure that the gallery sets in bold, and a report."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
GALLERY = (ROOT / "docs" / "gallery.md").read_text(encoding="utf-8")
SPECS = sorted(ROOT.glob("specs/*.yaml"))
LARGE = {"league_aging", "survivor_bias", "true_400_hitters", "true_400_pooled"}
LARGE |= {"career_averages", "projections", "football", "woba", "many_tests"}
# Where the figure is not the first question's one value: which of that answer's rows it is.
ROW = {
    "true_400_hitters": "delahed01",
    "true_400_pooled": "cobbty01",
    "three_treatments": "rosi",
    "football": "VfL Wolfsburg",
    "hospital_profiling": "030022",
    "ship_damage": "E",
    "star_ratings": "1819",
    "team_strength": "VfL Wolfsburg",
    "projections": "judgeaa01",
    "woba": "judgeaa01",
}


def figure(name, record):
    answer = next(iter(record["answers"].values()))
    if "passing" in answer:
        return len(answer["passing"]), 1
    if name in ROW:
        (answer,) = (row for row in answer["rows"] if ROW[name] in row["id"].values())
    elif "rows" in answer:
        (answer,) = answer["rows"]
    return answer["value"], answer["mcse"]


def in_bold(name):
    """The gallery's figure, and the size of its last digit."""
    found = re.search(rf"\[{name}\]\(.*?\*\*(-?[\d.,]+)(%?)\*\*", GALLERY, re.DOTALL)
    digits, unit = found[1].replace(",", ""), 0.01 if found[2] else 1
    return float(digits) * unit, unit * 0.1 ** len(digits.partition(".")[2])


FEWER = ["--set", "inference.draws=1000", "--jobs", "1"]
RUNS = [
    pytest.param(spec, FEWER, id=spec.stem, marks=pytest.mark.slow)
    for spec in SPECS
    if spec.stem not in LARGE
]
RUNS += [
    pytest.param(spec, [], id=f"{spec.stem}, in full", marks=pytest.mark.exhaustive)
    for spec in SPECS
]


@pytest.mark.parametrize(("spec", "options"), RUNS)
def test_a_shipped_spec_gives_the_gallerys_answer_and_a_report(command, spec, options):
    expected, rounding = in_bold(spec.stem)
    ran = command("run", spec, "--out", "results", "--json", *options)
    assert ran.code == 0, ran.err
    assert ran.json.get("diagnostics", {}).get("converged", True)
    assert not ran.json.get("left_out")

    value, error = figure(spec.stem, ran.json)
    assert value == pytest.approx(expected, abs=rounding + 5 * error)

    page = Path("results/report.html").read_text(encoding="utf-8")
    assert page.count('<article class="card') == len(ran.json["answers"])
    assert "<figure" in page


def test_every_shipped_spec_has_words_and_a_figure_in_the_gallery():
    for spec in SPECS:
        assert "\nwords:" in spec.read_text(encoding="utf-8") and in_bold(spec.stem)


def test_every_shipped_table_is_credited():
    credits = (ROOT / "specs" / "data" / "CREDITS.md").read_text(encoding="utf-8")
    assert [path.name for path in ROOT.glob("specs/data/*.csv") if path.name not in credits] == []
