"""The terms of art that a page uses, each with its meaning."""

import re

from bayesspec.messages import Message
from bayesspec.report.page.blocks import Facts, PageSection
from bayesspec.report.page.content import Page
from bayesspec.report.words.language import _
from bayesspec.report.words.run import share_text
from bayesspec.report.words.vocabulary import capitalised

# Translators: a term is listed where the page has it, so it must be the word used elsewhere.
BASICS = {
    Message("prior"): Message("What the model takes to be plausible before it sees the data."),
    Message("likelihood"): Message("How well each possible true value explains what was observed."),
    Message("posterior"): Message(
        "What is plausible afterwards: the prior, weighed by the likelihood. Every answer on this "
        "page comes from it."
    ),
}
TERMS = {
    Message("back-test"): Message(
        "Forecasting the past from what was known before it, and scoring those forecasts."
    ),
    Message("calibration"): Message(
        "Whether outcomes turn out, on average, as high as they were forecast to be."
    ),
    Message("censored"): Message(
        "Known only to be at least, or at most, some value: a career that is still going on."
    ),
    Message("chain"): Message("One run of the simulation. Several are run, and they should agree."),
    Message("closed form"): Message("Given by a formula, so that no simulation is needed."),
    Message("clustered"): Message(
        "Allowing for the errors within one group being alike, so that they count for less."
    ),
    Message("coefficient"): Message(
        "How far the curve moves with one unit of a column, or from one of its levels to another."
    ),
    Message("correlation"): Message(
        "How closely two things move together, from −1 to 1. At 0 they do not."
    ),
    Message("coverage"): Message(
        "The share of outcomes that fell inside the ranges forecast for them."
    ),
    Message("curve"): Message(
        "What the model expects of one {row} before it looks at its own outcome."
    ),
    Message("cutpoint"): Message(
        "The border between two levels of a rating, on the model's hidden scale."
    ),
    Message("degrees of freedom"): Message("How rare outliers are. Below about 5 they are common."),
    Message("distribution"): Message(
        "A rule for how often each value occurs. Normal, beta, gamma and Weibull are names of such "
        "rules."
    ),
    Message("divergence"): Message(
        "A step at which the simulation lost its way. There should be none."
    ),
    Message("draw"): Message(
        "In a simulation, one set of values that are plausible given the data. Answers are counted "
        "over many."
    ),
    Message("effective draws"): Message("How many independent draws the simulation is worth."),
    Message("engine"): Message("The method of computing the posterior."),
    Message("exposure"): Message("The time or size over which events were counted."),
    Message("extrapolated"): Message("Beyond the range of the data, where the curve is a guess."),
    Message("false-discovery rate"): Message(
        "The share of a list that is expected to be on it by mistake."
    ),
    Message("Gaussian field"): Message("Many linked effects, which are simulated all at once."),
    Message("half-life"): Message("The time after which half of a good or bad spell has faded."),
    Message("hyperprior"): Message("A prior on the curve, or on how much the {rows} differ."),
    Message("importance sampling"): Message(
        "A simulation that draws from a close guess at the posterior, and weights the draws to "
        "make it exact."
    ),
    Message("intercept"): Message("The curve's overall level."),
    Message("Kaplan-Meier"): Message(
        "The share that lasts to each time, worked out from the data with no model."
    ),
    Message("like for like"): Message(
        "After allowing for everything else that the model knows to differ."
    ),
    Message("linear predictor"): Message(
        "The sum of all the curve's terms, before it is turned into the outcome's units."
    ),
    Message("log scale"): Message("A scale on which equal steps are equal ratios: 1, 10, 100."),
    Message("log score"): Message(
        "How much probability the forecasts gave to what then happened. Higher is better."
    ),
    Message("logit"): Message("The logarithm of the odds. It is 0 at 50%, and 1 at 73%."),
    Message("LOO"): Message(
        "Leave-one-out: how well a model predicts each {row} from all the others."
    ),
    Message("MCMC"): Message(
        "A simulation that wanders among plausible values, and visits each as often as it is "
        "probable."
    ),
    Message("median"): Message("The middle value: half lie above it, and half below."),
    Message("mode"): Message("The single most plausible value: the peak of a distribution."),
    Message("Monte Carlo error"): Message(
        "Answers are found by simulation, and another run would move them by about this much. It "
        "is not uncertainty about the world."
    ),
    Message("noise"): Message("How far an observed value usually lies from its true one."),
    Message("NUTS"): Message("A kind of MCMC that follows the posterior's slope."),
    Message("odds"): Message(
        "The chance that something happens, over the chance that it does not. A chance of 20% is "
        "odds of 1 to 4."
    ),
    Message("odds ratio"): Message(
        "One group's odds over another's. At 1 there is no difference. For rare events it is close "
        "to the ratio of the chances."
    ),
    Message("overdispersion"): Message("More variation than luck alone would give."),
    Message("parameter"): Message(
        "An unknown number in the model, which is learned from the data."
    ),
    Message("Pareto k"): Message(
        "Whether a few draws carry too much of the weight. Lower is better."
    ),
    Message("percentile"): Message(
        "A place in order, out of 100. The 90th has nine tenths below it."
    ),
    Message("pooled"): Message("Taken together, as if all had one true value."),
    Message("precision"): Message(
        "How closely true values keep to the curve. The higher it is, the more alike the {rows} "
        "are."
    ),
    Message("predictor"): Message("A column that the curve uses."),
    Message("quantile"): Message("The value that has a stated share of outcomes below it."),
    Message("R-hat"): Message("Whether the chains agree. It is 1 when they do."),
    Message("rate ratio"): Message(
        "One group's rate over another's. At 1 there is no difference, and 1.4 is 40% more often."
    ),
    Message("replica"): Message(
        "An outcome simulated from the fitted model, to set beside the real one."
    ),
    Message("SD"): Message("Short for standard deviation."),
    Message("seed"): Message(
        "The number from which the simulation starts. The same seed gives the same results."
    ),
    Message("SHA-256"): Message("A fingerprint of a file. Any change to the file changes it."),
    Message("shrinkage"): Message(
        "How far an estimate is pulled from its own data toward the curve. It is more where there "
        "are fewer data."
    ),
    Message("spread"): Message("How far true values usually lie from the curve."),
    Message("squared error"): Message(
        "The gap between forecast and outcome, squared and averaged. Lower is better."
    ),
    Message("standard deviation"): Message("The usual distance of values from their mean."),
    Message("standard error"): Message(
        "How far a figure could be off by chance. A gap of over two of them is seldom chance."
    ),
    Message("standardised"): Message(
        "Put on a common scale, so that unlike things can be compared."
    ),
}


def glossary_section(page: Page, text: str) -> PageSection:
    """`text` is all that the rest of the page says."""
    words, share = page.words, share_text(page.run.spec.inference.interval)
    slots = {"row": words.row, "rows": words.rows, "share": share}
    meanings = {
        words.true_value: _(
            "What one {row} would show with endless data, so that luck played no part. It is never "
            "seen. The observed value is the true one plus luck.",
            **slots,
        ),
        page.range_name: _(
            "Given the model and the data, the truth lies in it with {share} probability, and is "
            "as likely to be above it as below.",
            **slots,
        ),
    }
    meanings |= {_(term): _(meaning, **slots) for term, meaning in BASICS.items()}
    others = {_(term): _(meaning, **slots) for term, meaning in TERMS.items()}
    used = _used(others, " ".join([text, *meanings.values()]))
    meanings |= {term: meaning for term, meaning in others.items() if term in used}
    facts = Facts({capitalised(term): meaning for term, meaning in meanings.items()})
    return PageSection("glossary", _("Glossary"), [facts], has_results=False)


def _used(meanings: dict[str, str], text: str) -> set[str]:
    """The terms in the text, and those in the meanings of such terms."""
    folded = text.lower()
    found = {
        t
        for t in meanings
        if re.search(rf"{re.escape(t.lower())}(?<![a-z].{{{len(t)}}})s?(?![a-z])", folded)
    }
    rest = {term: meaning for term, meaning in meanings.items() if term not in found}
    return found | _used(rest, " ".join(meanings[term] for term in found)) if found else found
