"""Which engine fits a model. Engines are imported only when chosen, since PyMC loads slowly."""

from importlib import import_module

import numpy as np

from bayesspec.engines import budget
from bayesspec.engines.capabilities import AUTOMATIC, ENGINES
from bayesspec.engines.links import side_by_side
from bayesspec.engines.posterior import Diagnostics, Posterior, Settings
from bayesspec.engines.update import update_groups
from bayesspec.errors import FitError, Problem, mistake
from bayesspec.model.model import Model
from bayesspec.model.parameters import Parameters, own_units
from bayesspec.model.priors.prior import Prior

MAX_CELLS = 10_000_000_000
MAX_STORED = 500_000_000
FEWEST_TO_JUDGE = 400
MOST_UNVISITED = 0.1  # of an earlier engine's draws, beyond the range of the next one's


def choose(model: Model, wanted: str) -> str:
    """The wanted engine if it can fit this model; for `auto`, the first that can."""
    if wanted == "auto":
        return _able(model)[0]
    if reason := ENGINES[wanted].obstacle(model):
        raise mistake(
            f"the `{wanted}` engine cannot fit this model: {reason}",
            f"use the engine `{_able(model)[0]}`, or `auto`",
        )
    return wanted


def refit_engine(model: Model, like: Posterior) -> str | None:
    """The engine for a variation of a fitted model, if one can fit it without compiling."""
    names = [like.engine] if like.is_approximate else _able(model)
    quick = (n for n in names if not (ENGINES[n].compiles or ENGINES[n].obstacle(model)))
    return next(quick, None)


def stand_in(parameters: Parameters) -> Posterior:
    """Draws that no engine made, in the shape of a posterior."""
    return Posterior(AUTOMATIC[0], parameters, np.zeros(1, int), Diagnostics())


def fit(model: Model, settings: Settings) -> Posterior:
    if model.links:
        return side_by_side({k: fit(x, settings.of_link(k)) for k, x in model.links.items()})
    posterior = _learn(model.learning, settings)
    return update_groups(model, posterior, settings) if model.learned else posterior


def _learn(model: Model, settings: Settings) -> Posterior:
    """Under `auto`, an engine that breaks down or fails its checks hands over to the next.

    Chains that disagreed may have found several modes. Later ones that agree, but never go where
    those did, settle nothing; so the failure stands.
    """
    wanted = settings.inference.engine
    *earlier, last = _able(model) if wanted == "auto" else [choose(model, wanted)]
    divided = None
    for name in earlier:
        try:
            posterior = _fit_with(name, model, settings)
        except FitError:
            continue
        if posterior.is_trusted or _is_only_short(posterior, settings):
            return posterior
        if any(s.check == "R-hat" and s.is_fatal for s in posterior.shortfalls):
            divided = posterior
    posterior = _fit_with(last, model, settings)
    return divided if divided and _misses(model, posterior, divided) else posterior


def _misses(model: Model, later: Posterior, earlier: Posterior) -> bool:
    """Whether a large share of the earlier draws of some parameter lie beyond all later ones."""
    new, old = (own_units(model, each.parameters) for each in (later, earlier))
    beyond = ((x < new[name].min()) | (x > new[name].max()) for name, x in old.items())
    return any(is_beyond.mean() > MOST_UNVISITED for is_beyond in beyond)


def _able(model: Model) -> list[str]:
    able = [name for name in AUTOMATIC if not ENGINES[name].obstacle(model)]
    if not able:
        reasons = "; ".join(f"for `{n}`, {ENGINES[n].obstacle(model)}" for n in AUTOMATIC)
        raise mistake(f"no engine can fit this model: {reasons}", "remove `joint`")
    count = sum(isinstance(belief, Prior) for belief in model.parts[0].priors.coefficients)
    suited = (name for name in able if count <= ENGINES[name].most_coefficients)
    return [name for name in suited if len(model.informative) <= ENGINES[name].most_rows] or able


def _is_only_short(posterior: Posterior, settings: Settings) -> bool:
    """Whether the spec asks for so few draws that no other chains would pass the checks either."""
    asked = settings.inference.draws
    return posterior.capabilities.is_mcmc and asked is not None and asked < FEWEST_TO_JUDGE


def _fit_with(name: str, model: Model, settings: Settings) -> Posterior:
    module, function = ENGINES[name].entry.split(":")
    refuse_too_large(name, model, settings)
    try:
        return getattr(import_module(f"bayesspec.engines.{module}"), function)(model, settings)
    except (RuntimeError, np.linalg.LinAlgError) as error:
        raise FitError(
            Problem(
                f"the `{name}` engine could not fit this model: {str(error).splitlines()[0]}",
                "look for hyperpriors that rule out the data, or for extreme values in it",
            )
        ) from error


def refuse_too_large(engine: str, model: Model, settings: Settings) -> None:
    is_thrifty = (
        ENGINES[engine].is_mcmc and not ENGINES[engine].compiles
    )  # It stops once it passes.
    fewest = (budget.EFFECTIVE if is_thrifty else budget.FIT).fewest
    draws, rows = settings.inference.draws or fewest, settings.rows
    if rows * draws > MAX_CELLS:
        raise mistake(
            f"{rows:,} rows × {draws:,} draws is beyond the limit of {MAX_CELLS:,}",
            "lower `inference.draws`, or add rows up with `data.sum`",
        )
    stored = len(model.priors.coefficients) + len(model.priors.scales)
    each = sum(effect.size for effect in model.curve.effects)
    each += len(model.informative) * ENGINES[engine].draws_true_values(model)
    stored += each * len(model.parts)
    if ENGINES[engine].compiles:  # nutpie keeps a running chain's warm-up too.
        draws += settings.inference.tune or 0
    # Under `separately`, every group's parameters are kept.
    stored = stored * rows // len(model.rows)
    if stored * draws > MAX_STORED:
        raise mistake(
            f"{stored:,} parameters × {draws:,} draws is beyond the limit of {MAX_STORED:,}, "
            "which keeps a run within memory",
            "lower `inference.draws` or `inference.tune`; or use fewer group terms, and a family "
            "whose true values need no sampling (beta, gamma, normal)",
        )
