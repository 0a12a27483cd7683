import pytest
from fitting import COBB, KNOWN_ERROR, POISSON, planted, run, table

from bayesspec.checks.convergence import examine_fit
from bayesspec.checks.findings import status_of
from bayesspec.engines.posterior import Diagnostics, Posterior
from bayesspec.report.words.findings.notices import notice

O_LEARY = table("seasons").query("player == 'olearch01'")


def findings(question, data=COBB, **keys):
    return {
        finding.topic: finding
        for finding in run(data, questions={"q": question}, **keys).findings
        if finding.topic != "fit"
    }


@pytest.mark.parametrize(
    "question", ["P(max true average >= .400)", "max true average", "P(max true average < .400)"]
)
def test_one_late_at_bat_is_named_and_where_removes_it(question):
    carried = findings(question, O_LEARY, curve="age + age^2")["carried"]
    assert "1934" in carried.message and "`where`" in carried.help and carried.answer == "q"
    remedied = {"ask": question, "where": "AB >= 100"}
    assert "carried" not in findings(remedied, O_LEARY, curve="age + age^2")


@pytest.mark.parametrize(
    ("question", "curve", "topics"),
    [
        ("peak(age)", "age + age^2", set()),
        ("peak(age)", "age", {"edge"}),
        ("P(peak(age) > 30)", "age", {"edge"}),
        ("curve(age=30)", "age", set()),
        ("curve(age=50)", "age", {"extrapolated"}),
    ],
)
def test_only_doubtful_answers_about_the_curve_are_cautioned(question, curve, topics):
    assert set(findings(question, curve=curve)) == topics


def test_rare_events_are_cautioned():
    rare = COBB.assign(H=[1, 0, 0, 0] * 6)
    assert "rare events" in findings("max true rate", rare, outcome=POISSON)
    assert "rare events" not in findings("max true rate", rare, outcome=POISSON, prior="none")


@pytest.mark.parametrize(
    ("seen", "status", "words"),
    [
        ({"effective_draws": 300, "slowest": "nu"}, "caution", "300 independent ones for `nu`"),
        ({"effective_draws": 50}, "failed", "at least 400"),
        ({"r_hat": 1.02}, "caution", "1.020"),
        ({"r_hat": 1.2}, "failed", "chains disagree"),
        ({"divergences": 2}, "caution", "2 of 4,000"),
        ({"pareto_k": 0.9}, "failed", "0.90"),
        ({"converged": False}, "failed", "no clear peak"),
    ],
)
def test_a_poor_fit_is_graded_and_explained(seen, status, words):
    fit = planted()
    draws = fit.posterior
    posterior = Posterior("pymc", draws.parameters, draws.batches, Diagnostics(**seen), chains=4)
    (finding,) = examine_fit(fit.model, posterior)
    assert status_of([finding]) == status and words in notice(finding).message


def test_the_intercept_beside_a_coefficient_is_cautioned_with_a_remedy_that_works():
    asked = {"q": "intercept + coef(age) * (30 - mean(age))", "curve": "curve(age=30)"}
    result = run(outcome=KNOWN_ERROR, prior="none", curve="age", questions=asked)
    assert [(found.topic, found.answer) for found in result.findings if found.answer] == [
        ("intercept", "q")
    ]
    assert result.answers["q"].value == pytest.approx(result.answers["curve"].value)
