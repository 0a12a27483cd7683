"""The table of likelihoods, and which one a spec means."""

import re

from bayesspec.data.rows import Rows
from bayesspec.errors import mistake, place_of, suggest
from bayesspec.model.likelihood.base import Likelihood
from bayesspec.model.likelihood.discrete import Binomial, Poisson
from bayesspec.model.likelihood.levels import Categories, Rating
from bayesspec.model.likelihood.measurements import (
    Beta,
    Gamma,
    KnownError,
    LogNormal,
    Normal,
    StudentT,
    Weibull,
)

# The first for each outcome is its default.
LIKELIHOODS: dict[str, type[Likelihood]] = {
    each.name: each
    for each in (
        *(Binomial, Poisson, KnownError),
        *(Normal, StudentT, LogNormal, Gamma, Weibull, Beta),
        *(Rating, Categories),
    )
}
OTHER_SPELLINGS = {"gaussian": "normal", "t": "student-t", "lognormal": "log-normal"}


def spelled(text: str) -> str:
    """The name of a likelihood or a family, however its words are joined."""
    name = re.sub("[ _]", "-", text.strip().lower())
    return OTHER_SPELLINGS.get(name, name)


def likelihood_of(rows: Rows, written: str | None = None) -> Likelihood:
    own = {name: each for name, each in LIKELIHOODS.items() if each.outcome == rows.outcome}
    default, name = next(iter(own.values()))(rows.levels), spelled(written or "")
    if written is None or (name == Normal.name and default.is_gaussian):
        return default
    if name in own:
        return own[name](rows.levels)
    if len(own) > 1:
        fact, remedy = (
            f"there is no likelihood `{written}` for a `value`",
            suggest(name, own, "likelihoods"),
        )
    else:
        keys = " and ".join(f"`{key}`" for key in default.keys if key != "weight")
        fact = f"`likelihood` is for a `value` with no `se`; {keys} already say how rows scatter"
        remedy = "remove `likelihood`"
        remedy += f"; for true values of that shape, write `prior: {name}`" * (
            name in default.families
        )
    raise mistake(fact, remedy, place_of(written))
