"""Counts with too many zeros, and shares of zeros that differ by a predictor."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesspec.checks.findings import Finding, caution, note
from bayesspec.checks.misfit import curve_moments, examine_dispersion
from bayesspec.checks.patterns import MOST_COLUMNS, SCORE, along, between, codes_of, ranks_of
from bayesspec.checks.rivals import CLEAR_GAIN, fit_rival, some_rows
from bayesspec.checks.stopping import stopped_by
from bayesspec.checks.terms import factor_term
from bayesspec.engines import budget
from bayesspec.language.quoting import quote_name
from bayesspec.model.likelihood.base import ZEROS
from bayesspec.model.likelihood.families import FAMILIES
from bayesspec.model.model import Model
from bayesspec.model.parameters import LATENT, thin
from bayesspec.model.population import curve_columns
from bayesspec.model.simulation import Simulation
from bayesspec.model.terms.columns import columns_in
from bayesspec.runtime.threads import blocks

# Extra zeros matter if they are this share of the rows that the model expects to be above zero.
EXCESS, FEWEST_EXTRA = 0.02, 3
FEWEST_TRIALS = 3  # With fewer, a rate and its scatter already give every count its share.


def examine_zero_counts(simulation: Simulation) -> Iterator[Finding]:
    """The number of zeros, against that among replicas of all the rows."""
    model, evidence = simulation.model, simulation.model.evidence
    if not model.outcome.is_count or model.has_zeros or model.is_fixed or stopped_by(model):
        return
    is_zero, rows = evidence.y == 0, model.informative
    if is_zero.sum() < max(FEWEST_EXTRA, EXCESS * len(rows)) or evidence.widths[is_zero].any():
        return
    draws = budget.REPLICAS.draws(len(rows))
    few = {k: x for k, x in thin(simulation.parameters, draws).items() if k != LATENT}
    again, rng = simulation.with_parameters(few), (simulation.stream / ZEROS).generator()
    chances = np.concatenate(
        [(again.replicas(rows[part], rng) == 0).mean(axis=1) for part in blocks(len(rows), draws)]
    )
    extra = is_zero.sum() - chances.sum()
    # The fit has seen these zeros, so the parameters' own doubt is not added to the rows'.
    error = np.sqrt(np.sum(chances * (1 - chances)))
    is_plain = extra > max(SCORE * error, EXCESS * np.sum(1 - chances), FEWEST_EXTRA)
    # Under `prior: none`, counts that merely scatter more have extra zeros too.
    if (is_plain and not any(examine_dispersion(simulation))) or (
        extra > 0 and _is_inflated(simulation)
    ):
        yield caution("zeros", zeros=int(is_zero.sum()), rows=len(rows), expected=chances.sum())


def _is_inflated(simulation: Simulation) -> bool:
    """Whether `zeros` is far more likely. A family can hide them, by scattering too widely."""
    model, rows = simulation.model, some_rows(simulation)
    if model.outcome.has_trials and model.evidence.size.max() < FEWEST_TRIALS:
        return False
    family, curve = FAMILIES[model.outcome.families[0]], curve_moments(simulation)[0, rows]
    formulas = model.curve.formulas if family is model.family else ()
    plain = replace(model.evidence.take(rows), family=family, formulas=formulas)
    own, other = (fit_rival(replace(plain, has_zeros=x), curve, simulation) for x in (False, True))
    is_likelier = other.log_likelihood > own.log_likelihood + CLEAR_GAIN
    return is_likelier and bool(other.law.scales[ZEROS][0] > EXCESS)


def examine_zero_shares(simulation: Simulation) -> Iterator[Finding]:
    """A score test of each predictor that `zeros` lacks.

    The score of a row's logit is its chance of being one of the zeros, less the share.
    """
    model = simulation.model
    if not model.has_zeros:
        return
    table = model.rows.table.take(model.informative)
    stated = [column.term for f in model.curve.formulas if f.is_share for column in f.columns]
    taken = {name for term in stated for piece in term.pieces for name in columns_in(piece, table)}
    numeric, others = curve_columns(model)
    names = [n for n in (*numeric, *others) if n not in {*taken, *model.traits}][:MOST_COLUMNS]
    if not names or not np.ptp(score := _scores(simulation)):
        return
    found = []
    for name in names:
        if name in numeric:
            pattern, term = (
                along(score, ranks_of(codes_of(table.numbers(name))), 1),
                quote_name(name),
            )
        else:
            pattern, term = between(score, table.levels(name)[0]), factor_term(table, name)
        if pattern.exceeds(0):
            found.append((name, term))
    if found:
        terms = [*dict.fromkeys(term.written.text for term in stated), *(t for _, t in found)]
        yield caution(
            "zeros differ", columns=[name for name, _ in found], formula=" + ".join(terms)
        )
    elif model.evidence.is_hurdle and not stated:
        terms = [quote_name(n) if n in numeric else factor_term(table, n) for n in names]
        yield note("zeros alike", columns=names, formula=" + ".join(terms))


def _scores(simulation: Simulation) -> NDArray:
    model = simulation.model
    draws = min(budget.REPLICAS.draws(len(model.informative)), budget.DISPERSION)
    few, rows = simulation.with_parameters(thin(simulation.parameters, draws)), model.informative
    given_true = not few.is_conjugate
    x = few.true_linear(rows) if given_true else few.linear(rows)
    chance = model.evidence.chance_of_zero(x, few.parameters, given_true)
    score = (chance - few.scales(rows)[ZEROS]).mean(axis=1)
    return score - score.mean()


def without_zeros(model: Model) -> Model:
    """A hurdle's model of the rows that are above zero."""
    rows = model.rows
    kept = model.repeated(np.flatnonzero((rows.y if rows.y_high is None else rows.y_high) > 0))
    scales = {name: belief for name, belief in model.priors.scales.items() if name != ZEROS}
    curve = replace(model.curve, formulas=tuple(f for f in model.curve.formulas if not f.is_share))
    return replace(kept, curve=curve, priors=replace(model.priors, scales=scales))
