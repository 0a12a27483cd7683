"""Each kind of question in plain words."""

import pytest

from bayesspec.language.parse import parse
from bayesspec.model.likelihood.discrete import Binomial
from bayesspec.model.likelihood.links import LOGIT
from bayesspec.questions.quantities import Quantities
from bayesspec.report.words.questions import limits_of, subject_of
from bayesspec.report.words.vocabulary import Vocabulary
from bayesspec.spec.load import load_question
from bayesspec.spec.schema import WordsSpec

WORDS = Vocabulary.of_words(WordsSpec(row=("season",), value="average", format=".300"))
QUANTITIES = Quantities(LOGIT, questions={"smr": load_question("sum(true rate) / sum(curve)")})
WORDS = Vocabulary(**vars(WORDS) | {"outcome": Binomial(), "quantities": QUANTITIES})
TRUE = "the true average"
SENTENCES = {
    "P(.4 <= max true rate)": "the highest true average is at least .400",
    "P(streak(true rate >= .38, along=year) >= 3)": (
        f"{TRUE} is at least .380 in at least 3 seasons in a row"
    ),
    "max(rolling(true rate, 5, along=year))": (
        "the highest mean true average over 5 consecutive seasons"
    ),
    "first(age, true rate > .35)": f"the first age at which {TRUE} is above .350",
    "P(count(true rate > .4) == 2 given any(true rate > .4))": (
        f"{TRUE} is above .400 in exactly 2 seasons, "
        f"given that {TRUE} is above .400 in at least one season"
    ),
    "P(future_count(162) > 91)": "the number of successes in 162 more trials is above 91",
    'average(arm="B") / average(arm="A") - 1': (
        "the relative change in overall average for arm B against arm A"
    ),
    "average(weight=N)": "the overall average, weighted by N,",
    'true rate(league="NL")': f"{TRUE} if league were NL",
    "sum(true rate) / sum(curve(without=hospital))": (
        f"the sum of {TRUE} divided by "
        "the sum of the expected average without the effect of hospital"
    ),
    'peak(age, player="mays")': "the age at which the expected average for player mays is highest",
    "P(rank(smr) == 1)": "smr is the highest of all",
    "P(rank(-smr) <= 3)": "smr is among the 3 lowest",
    "count(smr > 1)": "the number of cases for which smr is above 1",
    "half_life(drift(year | player))": (
        "the half-life of the form that fades with year for each player"
    ),
    "2 * (a + b)": "2 times (a plus b)",
    "P(coef(x) > 0)": "the odds behind the average are higher with one more unit of x",
    "round(a, 2)": None,
}


@pytest.mark.parametrize(("ask", "sentence"), SENTENCES.items(), ids=list(SENTENCES))
def test_a_question_has_plain_words(ask, sentence):
    assert subject_of(parse(ask), WORDS) == sentence


@pytest.mark.parametrize(
    ("keys", "limit"),
    [
        ({"where": "AB >= 500"}, "counting only seasons where AB is at least 500"),
        ({"where": "round(age, 1) == 30"}, "counting only seasons where round(age, 1) == 30"),
        ({"rows": "forecast"}, "among the forecast seasons"),
    ],
)
def test_a_sentence_keeps_its_limits(keys, limit):
    assert limits_of(load_question({"ask": "max true rate", **keys}), WORDS) == limit
