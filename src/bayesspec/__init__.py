"""From a short YAML spec to a Bayesian answer that people can trust and share."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayesspec.api import Experiment, Result, calibrate, load, open_results, run, verify
    from bayesspec.errors import SpecError

__all__ = [
    "Experiment",
    "Result",
    "SpecError",
    "calibrate",
    "load",
    "open_results",
    "run",
    "verify",
]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> Any:
    """NumPy and the rest load on first use, so that `bayesspec --help` answers at once."""
    if name == "__version__":
        return import_module("importlib.metadata").version("bayesspec")
    if name in __all__:
        return getattr(import_module("bayesspec.api"), name)
    raise AttributeError(f"module 'bayesspec' has no attribute '{name}'")
