"""The sentence that opens each answer, with its numbers held to SciPy's."""

import re

import numpy as np
import pandas as pd
import pytest
from fitting import COBB
from scipy import integrate, stats

import bayesspec

ARMS = pd.DataFrame({"arm": ["A", "B", "C"], "won": [100, 130, 90], "shown": 1000})
LAWS = {arm: stats.beta(1 + won, 1001 - won) for arm, won in zip(ARMS.arm, ARMS.won, strict=True)}
NUMBER = r"(-?[\d.]+)"


def text_of(result):
    return " ".join(result.to_text(verbose=True).split())


def arms(ask, better="higher", **words):
    spec = {"data": {"id": "arm", "successes": "won", "trials": "shown"}, "questions": {"q": ask}}
    words = {"row": "arm", "value": "conversion", "format": "3.0%", "better": better} | words
    return bayesspec.run(spec | {"model": {"prior": "beta(1, 1)"}, "words": words}, ARMS, jobs=1)


def numbers(pattern, result):
    text = text_of(result)
    found = re.search(re.escape(pattern).replace(r"\#", NUMBER), text)
    assert found, text
    return [float(number) for number in found.groups()]


def over_rates(function):
    return integrate.quad(function, 0, 0.3, points=[0.09, 0.13])[0]


def test_the_best_is_named_with_its_chance_and_the_runner_up():
    a, b, c = LAWS.values()
    exact = over_rates(lambda x: b.pdf(x) * a.cdf(x) * c.cdf(x))
    chance, _ = numbers(
        "Of 3 arms, arm B is the likeliest to be the best, with the highest true conversion: "
        "the probability is #%, against #% for arm A.",
        arms("P(rank(true rate) == 1)"),
    )
    assert chance == pytest.approx(100 * exact, abs=0.8)


def test_the_highest_is_the_worst_where_lower_is_better():
    result = arms("P(rank(true rate) == 1)", better="lower")
    assert "arm B is the likeliest to be the worst" in text_of(result)


def test_the_cost_of_a_wrong_choice_has_units():
    best = over_rates(lambda x: 1 - np.prod([law.cdf(x) for law in LAWS.values()]))
    least, most = numbers(
        "arm B is the safest choice: on average it is # points worse in conversion than "
        "whichever is truly best, against # points for arm C.",
        arms("max(true rate) - true rate"),
    )
    assert least == pytest.approx(100 * (best - LAWS["B"].mean()), abs=0.005)
    assert most == pytest.approx(100 * (best - LAWS["C"].mean()), abs=0.1)


A, B = 'true rate[arm == "A"]', 'true rate[arm == "B"]'
RATIO = LAWS["B"].mean() * LAWS["A"].expect(lambda x: 1 / x)


@pytest.mark.parametrize("ask", [f"{B} / {A} - 1", f"({B} - {A}) / {A}", f"{B} / {A}"])
def test_a_lift_reads_the_same_however_it_is_written(ask):
    result = arms(ask, levels={"arm": {"A": "the old page", "B": "the new page"}})
    lift, low, high = numbers(
        "The true conversion is about #% higher for the new page than for the old page "
        "(90% range: #% to #% higher).",
        result,
    )
    assert lift == pytest.approx(100 * (RATIO - 1), abs=0.8) and low < lift < high


def test_a_fall_is_said_to_be_lower_and_a_range_across_zero_has_both_words():
    fall, low, high = numbers(
        "is about # points lower for arm C than for arm A (90% range: # points lower to # points "
        "higher).",
        arms(f'true rate[arm == "C"] - {A}'),
    )
    sd = 100 * np.hypot(LAWS["A"].std(), LAWS["C"].std())
    assert [fall, low, high] == pytest.approx([1, 1 + 1.645 * sd, 1.645 * sd - 1], abs=0.1)


def test_an_effect_on_events_is_how_much_more_often_they_occur():
    table = pd.DataFrame({"shift": ["day", "night"], "n": [5000, 7000], "hours": 100})
    spec = {
        "data": {"events": "n", "exposure": "hours"},
        "model": {"prior": "none", "curve": "shift"},
        "words": {"columns": {"n": "faults"}, "levels": {"shift": {"day": "days"}}},
        "questions": {"q": 'coef(shift, "night")'},
    }
    sentence = "Faults occur about #% more often for shift night than for days"
    assert numbers(sentence, bayesspec.run(spec, table, jobs=1)) == [40]


def test_the_intercept_between_sides_is_a_home_advantage(shipped):
    games = pd.read_csv(shipped / "data" / "bundesliga.csv")
    result = bayesspec.run(shipped / "team_strength.yaml", jobs=1)
    (goals,) = numbers("The home advantage in goal difference is about # goals", result)
    assert goals == pytest.approx((games.home_goals - games.away_goals).mean(), abs=0.02)
    assert "intercept" not in result.to_text()


def test_a_formula_is_not_read_aloud_beside_the_authors_text():
    result = arms({"text": "How odd?", "ask": f"sqrt({A}) * 3 + {B} ^ 2"})
    assert re.search(r"How odd\? .*? The answer is about 0\.9\d+ \(90% range", text_of(result))


def test_a_contribution_stands_beside_the_rows_own_chance():
    result = arms("P(max true rate > .11)")
    found = {each["label"]: each for each in result.to_json()["answers"]["q"]["contributions"]}
    a, b, c = LAWS.values()
    leads = integrate.quad(lambda x: a.pdf(x) * b.cdf(x) * c.cdf(x), 0.11, 0.3)[0]
    assert found["A"]["own"] == pytest.approx(a.sf(0.11), abs=1e-6)
    assert found["A"]["value"] == pytest.approx(leads, abs=0.003)
    assert f"its own chance {a.sf(0.11):.0%}" in text_of(result)
    assert "the probability that the true conversion is above 11.0%" in result.to_html()


def test_sampled_own_chances_are_those_of_asking_each_row(cobb_result):
    each = cobb_result.ask("P(true average >= .400)")
    found = cobb_result.answers["ever_400"].details[0].contributions
    assert found.own == pytest.approx(each.columns["value"], abs=0.02)


def test_only_an_alternative_that_changes_an_answer_is_on_its_card():
    spec = {
        "data": {"id": "year", "successes": "H", "trials": "AB"},
        "model": {"curve": "age + age^2"},
        "questions": {"young": "curve(age=19)"},
        "inference": {"draws": 2000},
        "alternatives": {
            "flat": {"curve": "age", "text": "Ignores that he grew up."},
            "same": {"curve": "poly(age, 2)", "text": "Says it otherwise."},
        },
    }
    result = bayesspec.run(spec, COBB, jobs=1)
    card = result.to_html().partition("<article")[2].partition("</article>")[0]
    for text in (card, " ".join(result.to_text().split())):
        assert "“flat”" in text and "Ignores that he grew up." in text
        assert "“same”" not in text


def test_the_terminal_has_one_short_table_unless_it_is_verbose(command, shipped):
    spec = shipped / "hospital_profiling.yaml"
    brief = command("run", spec, "--out", "a", "--no-report").out
    whole = command("run", spec, "--out", "b", "--no-report", "--verbose").out
    assert len(brief.splitlines()) < 40 < len(whole.splitlines())
    assert brief.count("The first 10 of") == 1 and "Which hospital is the worst?" in brief
    assert "Monte Carlo" not in brief and "other priors" not in brief
    assert "Monte Carlo" in whole and "priors" in whole


def test_a_group_is_as_likely_to_be_higher_as_its_question_says(shipped):
    result = bayesspec.run(shipped / "hospital_profiling.yaml", jobs=1)
    asked = result.ask("P(smr > 1)")
    chances = dict(zip(asked.labels.tolist(), asked.columns["value"], strict=True))
    groups = result.groups.set_index("label")
    assert groups.chance_higher.to_dict() == pytest.approx(chances, abs=1e-3)


def test_a_question_may_be_named_like_a_word_or_built_on_a_long_chain():
    questions = {"precision": "precision", "firm": "P(precision > 100)", "q0": "max true rate"}
    questions |= {f"q{n + 1}": f"max(q{n}, q{n})" for n in range(12)}
    spec = {"data": {"id": "year", "successes": "H", "trials": "AB"}, "questions": questions}
    text = text_of(bayesspec.run(spec | {"inference": {"draws": 500}}, COBB, jobs=1))
    assert "that the likeness of the rows" in text and "The larger of q11 and q11 is" in text


def test_each_groups_own_setting_goes_without_saying():
    spec = {"data": {"successes": "won", "trials": "shown"}, "model": {"curve": "arm"}}
    spec["model"] |= {"prior": "none"}
    questions = {"each": {"ask": "average(arm=arm)", "per": "arm"}}
    text = text_of(bayesspec.run(spec | {"questions": questions}, ARMS, jobs=1))
    assert "Of 3 arms, the overall rate is highest for arm B" in text
