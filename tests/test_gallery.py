"""Every shipped spec runs as it is, and gives the figure that the gallery sets in bold."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
GALLERY = (ROOT / "docs" / "gallery.md").read_text()
# Where the figure is not the first question's one value: which of that answer's rows it is.
ROW = {"true_400_hitters": "delahed01", "three_treatments": "rosi"}


def figure(name, record):
    answer = next(iter(record["answers"].values()))
    if "passing" in answer:
        return len(answer["passing"]), 1
    if name in ROW:
        (answer,) = (row for row in answer["rows"] if ROW[name] in row["id"].values())
    return answer["value"], answer["mcse"]


@pytest.mark.parametrize("spec", sorted(ROOT.glob("specs/*.yaml")), ids=lambda path: path.stem)
def test_a_shipped_spec_gives_the_gallerys_answer_and_a_report(command, request, spec):
    ran = command("run", spec, "--out", "results", "--json")
    assert ran.code == 0, ran.err
    seen = ran.json.get("diagnostics", {})
    assert not seen.get("divergences")
    assert (seen.get("r_hat") or 1) < 1.01
    assert not ran.json.get("left_out")

    digits, percent = re.search(rf"\[{spec.stem}\].*?\*\*([\d.]+)(%?)\*\*", GALLERY).groups()
    unit, (value, error) = 0.01 if percent else 1, figure(spec.stem, ran.json)
    rounding = unit * 0.1 ** len(digits.partition(".")[2])
    assert value == pytest.approx(float(digits) * unit, abs=rounding + 5 * error)

    page = request.getfixturevalue("visit")("results")
    assert page.locator(".card").count() == len(ran.json["answers"])
    assert page.locator("#estimates figure").count()
