"""Which checks the rows of one fit get."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bayesspec.analysis.fit import Fit
from bayesspec.checks import misfit
from bayesspec.checks.findings import Finding
from bayesspec.checks.odds import examine_odds
from bayesspec.checks.predictive import Predictive, replicate
from bayesspec.checks.prior_shape import examine_prior_shape
from bayesspec.checks.residuals import examine_residuals, settles_outcome
from bayesspec.checks.sides import examine_sides
from bayesspec.checks.stopping import examine_stopping, stopped_by
from bayesspec.checks.values import examine_values
from bayesspec.checks.weights import examine_question_weights, examine_weights
from bayesspec.checks.zeros import examine_zero_counts, examine_zero_shares, without_zeros
from bayesspec.data.usage import names_in
from bayesspec.language.nodes import Call, Name, Node, Operation, TrueValue
from bayesspec.model.model import Model
from bayesspec.questions.reading import wording_of
from bayesspec.spec.schema import QuestionSpec

OF_OUTCOMES = {"future", "future_count", "share", "quantile"}


@dataclass(frozen=True)
class Asked:
    """What the spec says beyond its model."""

    questions: Mapping[str, QuestionSpec]
    written: tuple[str, str]  # the outcome and its size
    outcome: Sequence[str]  # the columns behind the outcome
    has_count: bool
    links: int  # the fits that get these checks

    @cached_property
    def nodes(self) -> list[Node]:
        return [part for q in self.questions.values() for part in wording_of(q).node.walk()]

    @property
    def predicts(self) -> bool:
        return any(isinstance(node, Call) and node.function in OF_OUTCOMES for node in self.nodes)

    @property
    def sorts_rows(self) -> bool:
        """Whether a question lists or counts the rows whose true values pass a threshold."""
        tests = (n for n in self.nodes if isinstance(n, Operation) and n.operator[0] in "<>")
        sides = (side for test in tests for side in test.operands)
        plain = (
            s.arguments[0] if isinstance(s, Call) and s.function == "abs" else s for s in sides
        )
        has_fdr = any(question.fdr for question in self.questions.values())
        return has_fdr or any(isinstance(side, TrueValue) for side in plain)

    @property
    def weights(self) -> list[str]:
        """The columns by which questions weight the rows."""
        keywords = (pair for n in self.nodes if isinstance(n, Call) for pair in n.keywords)
        return [x.name for key, x in keywords if key == "weight" and isinstance(x, Name)]


def examine_rows(fit: Fit, predictive: Predictive, asked: Asked) -> Iterator[Finding]:
    if not fit.model.informative.size:
        return
    if chosen := fit.spec.learn_from:  # A term in the outcome would condition on it.
        is_of_outcome = {*names_in([chosen], fit.model.rows.table)} & {*asked.outcome}
        yield from misfit.examine_outside(fit.simulation, None if is_of_outcome else f"I({chosen})")
    if asked.links == 1:  # `categories` take no `zeros`.
        yield from (*examine_zero_counts(fit.simulation), *examine_zero_shares(fit.simulation))
    yield from examine_sides(fit.model)
    yield from examine_question_weights(fit.model, asked.weights)
    if not fit.model.evidence.is_hurdle:
        yield from _examine_curve(fit, predictive, asked)
    elif (fit.model.evidence.y > 0).any():  # Its zeros say nothing of the curve.
        rest = replace(fit, model=without_zeros(fit.model))
        if found := replicate(rest.model, fit.posterior.parameters, fit.settings):
            yield from _examine_curve(rest, found, asked)


def _examine_curve(fit: Fit, predictive: Predictive, asked: Asked) -> Iterator[Finding]:
    model, simulation = fit.model, fit.simulation
    learned, predicts = (
        predictive.among(model.informative),
        bool(fit.forecast_rows) or asked.predicts,
    )
    yield from (*misfit.examine_dispersion(simulation), *misfit.examine_outlier(simulation))
    yield from (*misfit.examine_leverage(model), *misfit.examine_levels(model))
    if stopped_by(model):
        yield from examine_stopping(model, misfit.curve_moments(simulation)[0], asked.written)
    ahead = fit.forecast_rows.table if fit.forecast_rows else None
    named = _without_outcome_ids(model) if asked.has_count else model
    yield from examine_residuals(named, learned, asked.written[1], ahead, asked.links)
    yield from examine_weights(simulation, learned, asked.written[1])
    yield from examine_values(simulation, learned, predicts)
    yield from examine_odds(simulation, asked.written[0])
    if asked.sorts_rows:
        yield from examine_prior_shape(simulation)
    if predicts:
        yield from misfit.examine_shape(model, learned)


def _without_outcome_ids(model: Model) -> Model:
    """A row's copies share its id, and are alike only because that includes their outcome."""
    rows, table = model.rows, model.rows.table.take(model.informative)
    ids = [
        n for n in rows.id_columns if n in table and not settles_outcome(model, table.levels(n)[0])
    ]
    return replace(model, rows=replace(rows, id_columns=tuple(ids)))
