"""Whether true values have the shape that the prior gives them.

An estimate hardly depends on that, but the rows that pass a threshold do: where most effects are
null, a normal prior spreads them out, and lists many of them as real.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayesspec.checks.findings import Finding, caution
from bayesspec.checks.misfit import curve_moments
from bayesspec.checks.rivals import CLEAR_GAIN, fit_rival, some_rows
from bayesspec.model.likelihood.base import ZEROS
from bayesspec.model.likelihood.families import FAMILIES
from bayesspec.model.simulation import Simulation

FEWEST_ROWS = 20


def examine_prior_shape(simulation: Simulation) -> Iterator[Finding]:
    """Estimates with known errors, against a spike at zero and then against heavy tails."""
    model, rows = simulation.model, some_rows(simulation)
    is_open = model.outcome.is_gaussian and model.outcome.takes_zeros and model.family.scales
    if not is_open or model.is_fixed or model.has_zeros or len(rows) < FEWEST_ROWS:
        return
    evidence, curve = model.evidence.take(rows), curve_moments(simulation)[0, rows]
    light, heavy = (replace(evidence, family=FAMILIES[name]) for name in ("normal", "student-t"))
    own = fit_rival(evidence, curve, simulation).log_likelihood
    # Real effects may lie to one side of zero, so a second search starts among the largest.
    far = evidence.y[np.abs(evidence.y) >= np.quantile(np.abs(evidence.y), 0.9)].mean()
    starts = curve, curve - curve.mean() + far
    spiked = [fit_rival(replace(light, has_zeros=True), start, simulation) for start in starts]
    spike = max(spiked, key=lambda rival: rival.log_likelihood)
    if spike.log_likelihood > own + CLEAR_GAIN:
        is_heavy = fit_rival(heavy, curve, simulation).log_likelihood > spike.log_likelihood
        nulls = None if is_heavy else float(spike.law.scales[ZEROS][0])
        yield caution("prior shape", family=model.family_name, nulls=nulls)
