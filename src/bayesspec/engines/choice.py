"""Which engine fits a model. Engines are imported only when chosen, since PyMC loads slowly."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from bayesspec.engines import surface
from bayesspec.engines.posterior import Posterior, Settings
from bayesspec.errors import mistake
from bayesspec.model.model import Model

# Bambi holds a dense rows × groups matrix for every group effect.
BAMBI_CELLS = 5_000_000
BAMBI_COEFFICIENTS = 40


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
    return None


@dataclass(frozen=True)
class Engine:
    module: str
    function: str
    obstacle: Callable[[Model], str | None]


ENGINES = {
    "direct": Engine("direct", "fit", surface.obstacle),
    "bambi": Engine("bambi", "fit", _bambi_obstacle),
    "pymc": Engine("pymc", "fit", lambda model: None),
    "laplace": Engine("approximate", "laplace", surface.obstacle),
    "empirical-bayes": Engine("approximate", "empirical_bayes", surface.obstacle),
}


def choose(model: Model, wanted: str, among: tuple[str, ...] = ("direct", "bambi", "pymc")) -> str:
    """The engine for this model: the wanted one if it can fit it, or for `auto` the first that can."""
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
        return _fit_with(choose(model, wanted, ("bambi", "pymc")), model, settings)
    return posterior


def _fit_with(name: str, model: Model, settings: Settings) -> Posterior:
    engine = ENGINES[name]
    if model.has_nothing_to_learn and not model.is_fixed and not model.curve.effects:
        engine = ENGINES["direct"] if not surface.obstacle(model) else engine
    return getattr(import_module(f"bayesspec.engines.{engine.module}"), engine.function)(model, settings)
