"""Which engine fits a model. Engines are imported only when chosen, since PyMC loads slowly."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from bayesspec.engines.direct import surface
from bayesspec.engines.direct.engine import FEWEST_DRAWS
from bayesspec.engines.posterior import Posterior, Settings
from bayesspec.errors import FitError, Problem, mistake
from bayesspec.model.model import Model

# Bambi holds a dense rows × groups matrix for every group effect.
BAMBI_CELLS = 5_000_000
BAMBI_COEFFICIENTS = 40
NUTS_ENGINES = ("bambi", "pymc")
MAX_CELLS = 10_000_000_000
MAX_STORED = 500_000_000


def _nuts_obstacle(model: Model) -> str | None:
    is_idle = model.has_nothing_to_learn and not (model.samples_true_values or model.curve.effects)
    return "every parameter is held fixed, so there is nothing to sample" if is_idle else None


def _bambi_obstacle(model: Model) -> str | None:
    if any(grouping.correlation for grouping in model.curve.groupings):
        return "Bambi has no correlated group terms (`||` makes them independent)"
    if model.priors.joint:
        return "Bambi has no joint hyperprior"
    if len(model.priors.coefficients) > BAMBI_COEFFICIENTS:
        return f"Bambi would compile {len(model.priors.coefficients)} coefficients one by one"
    cells = len(model.informative) * sum(effect.size for effect in model.curve.effects)
    if cells > BAMBI_CELLS:
        return f"Bambi would build a dense group matrix of {cells:,} cells"
    return _nuts_obstacle(model)


@dataclass(frozen=True)
class Engine:
    module: str
    function: str
    obstacle: Callable[[Model], str | None]


ENGINES = {
    "direct": Engine("direct.engine", "fit", surface.obstacle),
    "bambi": Engine("nuts.bambi", "fit", _bambi_obstacle),
    "pymc": Engine("nuts.pymc", "fit", _nuts_obstacle),
    "laplace": Engine("direct.approximate", "laplace", surface.obstacle),
    "empirical-bayes": Engine("direct.approximate", "empirical_bayes", surface.obstacle),
}


def choose(model: Model, wanted: str, among: tuple[str, ...] = ("direct", *NUTS_ENGINES)) -> str:
    """The wanted engine if it can fit this model; for `auto`, the first that can."""
    able = [name for name in among if not ENGINES[name].obstacle(model)]
    if wanted == "auto":
        return able[0]
    if reason := ENGINES[wanted].obstacle(model):
        raise mistake(
            f"the `{wanted}` engine cannot fit this model: {reason}",
            f"use the engine `{able[0]}`, or `auto`",
        )
    return wanted


def fit(model: Model, settings: Settings) -> Posterior:
    wanted = settings.inference.engine
    posterior = _fit_with(choose(model, wanted), model, settings)
    if wanted == "auto" and posterior.engine == "direct" and not posterior.is_trusted:
        return _fit_with(choose(model, wanted, NUTS_ENGINES), model, settings)
    return posterior


def _fit_with(name: str, model: Model, settings: Settings) -> Posterior:
    engine = ENGINES[name]
    refuse_too_large(name, model, settings)
    try:
        module = import_module(f"bayesspec.engines.{engine.module}")
        return getattr(module, engine.function)(model, settings)
    except (RuntimeError, np.linalg.LinAlgError) as error:
        raise FitError(
            Problem(
                f"the `{name}` engine could not fit this model: {str(error).splitlines()[0]}",
                "look for hyperpriors that rule out the data, or for extreme values in it",
            )
        ) from error


def refuse_too_large(engine: str, model: Model, settings: Settings) -> None:
    draws, rows = settings.inference.draws or FEWEST_DRAWS, settings.rows
    if rows * draws > MAX_CELLS:
        raise mistake(
            f"{rows:,} rows × {draws:,} draws is beyond the limit of {MAX_CELLS:,}",
            "lower `inference.draws`, or add rows up with `data.sum`",
        )
    stored = len(model.priors.coefficients) + len(model.priors.scales)
    stored += sum(effect.size for effect in model.curve.effects)
    if engine in NUTS_ENGINES:
        stored += len(model.informative) * model.samples_true_values
        draws += (settings.inference.tune or 0) * settings.inference.chains
    # Under `separately`, every group's parameters are kept.
    stored = stored * rows // len(model.rows)
    if stored * draws > MAX_STORED:
        raise mistake(
            f"{stored:,} parameters × {draws:,} draws is beyond the limit of {MAX_STORED:,}, "
            "which keeps a run within memory",
            "lower `inference.draws` or `inference.tune`; or use fewer group terms, and a family "
            "whose true values need no sampling (beta, gamma, normal)",
        )
