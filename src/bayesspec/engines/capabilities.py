"""What each engine can do. Each engine is one row of `ENGINES`, and no other code tests a name."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from bayesspec.engines.nuts.obstacles import bambi_obstacle, pymc_obstacle
from bayesspec.messages import Message
from bayesspec.model.model import Model

NUTS_PACKAGES = ("pymc", "pytensor", "nutpie")


@dataclass(frozen=True)
class Engine:
    entry: str  # `module:function` within `engines`, imported only when it is chosen
    objection: Callable[[Model], str | None]  # to one of a model's `parts`
    method: str  # a few words for readers
    approximation: str = ""  # what its numbers leave out, if they are not exact
    uses_hyperpriors: bool = True  # without them, there is no prior to vary and no LOO
    is_mcmc: bool = False  # its draws come in Markov chains
    compiles: bool = False  # it takes seconds to load, and more to compile a new kind of model
    packages: tuple[str, ...] = ()  # what its draws depend on, beside NumPy and SciPy
    always_draws_true_values: bool = False
    # Beyond either, `auto` passes it over, unless no other engine can fit the model.
    most_coefficients: float = math.inf
    most_rows: float = math.inf

    def obstacle(self, model: Model) -> str | None:
        """Why it cannot fit a model, if it cannot."""
        return next(filter(None, map(self.objection, model.parts)), None)

    @property
    def is_approximate(self) -> bool:
        return bool(self.approximation)

    def draws_true_values(self, model: Model) -> bool:
        """Whether its parameters include `LATENT`."""
        return self.always_draws_true_values or (self.is_mcmc and model.samples_true_values)


def _direct_obstacle(model: Model) -> str | None:
    if model.family.log_marginal is None:
        return f"its {model.family_name} true values cannot be integrated out"
    if model.curve.latents:
        return f"it has the latent term `{model.curve.latents[0].spec.written.text}`"
    for each in model.curve.formulas:
        same = f"`{each.key}: 1` gives all rows the same"
        return f"its {each.scale} varies with `{each.formula}` ({same})"
    if len(model.free_scales) > 1:
        return f"it learns both {' and '.join(model.free_scales)}"
    return None


def _joint_obstacle(model: Model) -> str | None:
    return "it has a joint hyperprior" if model.priors.joint else None


def _mode_obstacle(model: Model) -> str | None:
    return _direct_obstacle(model) or _joint_obstacle(model)


def _sparse_obstacle(model: Model) -> str | None:
    if model.has_nothing_to_learn and model.family.log_marginal:
        return "every parameter is held fixed, so there is nothing to sample"
    return _joint_obstacle(model)


def _morris_obstacle(model: Model) -> str | None:
    if model.rows.outcome != "known-error" or model.family_name != "normal" or model.is_fixed:
        return "it needs `value` and `se`, with `prior: normal`"
    if model.rows.count is not None or not model.evidence.is_gaussian:
        return "it takes no `count`, `zeros` or ranges"
    if reason := _mode_obstacle(model):
        return reason
    if len(model.informative) < len(model.priors.coefficients) + 3:
        return "it needs at least three more rows than the curve has coefficients"
    return None


ENGINES = {
    "direct": Engine(
        "direct.engine:fit",
        _direct_obstacle,
        Message("importance sampling, exact"),
        most_coefficients=30,
    ),
    "sparse": Engine(
        "sparse.engine:fit",
        _sparse_obstacle,
        Message("MCMC on a sparse Gaussian field, exact"),
        is_mcmc=True,
    ),
    "pymc": Engine(
        "nuts.pymc:fit",
        pymc_obstacle,
        Message("NUTS on a PyMC model"),
        is_mcmc=True,
        compiles=True,
        packages=NUTS_PACKAGES,
        most_rows=50_000,  # an estimate of where a fit passes five minutes
    ),
    "bambi": Engine(
        "nuts.bambi:fit",
        bambi_obstacle,
        Message("NUTS on a Bambi model"),
        is_mcmc=True,
        compiles=True,
        packages=(*NUTS_PACKAGES, "bambi"),
    ),
    "laplace": Engine(
        "direct.approximate:laplace",
        _mode_obstacle,
        Message("approximate"),
        approximation=Message("they take the posterior to be normal around its mode"),
    ),
    "empirical-bayes": Engine(
        "direct.approximate:empirical_bayes",
        _mode_obstacle,
        Message("approximate"),
        approximation=Message(
            "they treat the fitted curve and the scatter around it as known, "
            "and use no hyperprior, so intervals are too narrow"
        ),
        uses_hyperpriors=False,
    ),
    "morris": Engine(
        "morris:fit",
        _morris_obstacle,
        Message("approximate"),
        approximation=Message(
            "they follow Morris's formulas, which use no hyperprior, "
            "and take the rows' true values to be independent and normal"
        ),
        uses_hyperpriors=False,
        always_draws_true_values=True,
    ),
}
# What `auto` tries, in order.
AUTOMATIC = ("direct", "sparse", "pymc")
