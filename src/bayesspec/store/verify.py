"""Whether a results folder is unedited, and a fresh fit of its spec agrees with it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bayesspec.analysis.backtest import plan_backtest
from bayesspec.analysis.plan import Plan, make_plans
from bayesspec.analysis.run import carry_out
from bayesspec.checks.agreement import ChangedDefault, Verdict, compare_answers
from bayesspec.errors import Problem, SpecError, listed
from bayesspec.model.model import Model
from bayesspec.model.priors.hyperpriors import coefficient_names
from bayesspec.runtime.workers import Workers
from bayesspec.store.format_1 import SHARED_NOISE
from bayesspec.store.read import Stored, changes_in, read_folder, reading
from bayesspec.store.record import FORMAT, record

type Plans = Mapping[str | None, Plan]  # the main one under None, and the alternatives


def verify_folder(folder: Path, settings: Sequence[str], workers: Workers) -> Verdict:
    """The fit takes today's defaults, and nothing from the draws' file, which could be forged."""
    if changes := changes_in(folder):
        return Verdict(changes=tuple(changes))
    stored = read_folder(folder, workers)
    stored.require_draws()
    plans = _plans(stored, settings)
    verdict = _refit(stored, plans, workers)
    if not (verdict.differences and verdict.is_trusted):
        return verdict
    with reading(folder, "posterior.nc"):
        earlier = {name: _as_stored(stored, plan, name) for name, plan in plans.items()}
    changed = tuple(change for name, plan in earlier.items() for change in _changes(plan, name))
    explains = bool(changed) and _refit(stored, earlier, workers).agrees
    return replace(verdict, changed_defaults=changed, agrees_under_stored_defaults=explains)


def _plans(stored: Stored, settings: Sequence[str]) -> Plans:
    try:
        main, alternatives = make_plans(
            stored.spec_with(settings), stored.data, stored.stored_fits.asker_type
        )
    except SpecError as error:
        if stored.summary.format == FORMAT:
            raise
        if stored.summary.format == 1 and SHARED_NOISE not in settings:
            return _plans(stored, [*settings, SHARED_NOISE])
        fact = "the folder is unedited, but this release cannot fit its spec again as it stands"
        remedy = "`ask` still reads it; make any change in a copy of the folder, and `run` that"
        raise SpecError(*error.problems, Problem(fact, remedy)) from None
    return dict([(None, main), *alternatives.items()])


def _refit(stored: Stored, plans: Plans, workers: Workers) -> Verdict:
    alternatives = {name: plan for name, plan in plans.items() if name is not None}
    planned = plans[None], alternatives, plan_backtest(plans[None], stored.data)
    fresh = record(carry_out(stored.data, *planned, workers, with_tables=False))
    with reading(stored.folder, "answers.json"):
        return compare_answers(stored.record, fresh)


def _as_stored(stored: Stored, plan: Plan, name: str | None) -> Plan:
    cases = (stored.stored_fits.as_stored(plan.template, case, name) for case in plan.cases)
    return replace(plan, cases=tuple(cases))


def _changes(plan: Plan, alternative: str | None) -> Iterator[ChangedDefault]:
    """Under `separately`, those of the first group, since all have the same kinds."""
    for case in plan.cases:
        if case.model:
            names = (alternative and f"alternative {alternative}", case.group and case.group.label)
            whose = "".join(f" ({name})" for name in names if name)
            for change in changed_defaults(case.model, plan.template.build(case.rows)):
                yield replace(change, subject=change.subject + whose)
            return


def changed_defaults(then: Model, now: Model) -> Iterator[ChangedDefault]:
    old, new = then.design.matrix, now.design.matrix
    if old.shape != new.shape or not np.allclose(old, new, atol=1e-6):
        subject = "the columns that the coefficients' default priors are put on"
        yield ChangedDefault(subject, _basis(then), _basis(now, unlike=_basis(then)))
    if _scatter(then) != _scatter(now):
        yield ChangedDefault("`scatter`", _scatter(then), _scatter(now))
    if now.learned and not then.learned:
        yield ChangedDefault("rows outside `learn_from`", "no effect on groups", "update them")
    earlier, names = _default_priors(then), defaultdict(list)
    for name, prior in _default_priors(now).items():
        if earlier.get(name, prior) != prior:
            names[earlier[name], prior].append(name)
    for priors, alike in names.items():
        yield ChangedDefault(f"the prior on {listed(alike, 4)}", *priors)
    for piece, after in now.curve.predictors.typical.items():
        before = then.curve.predictors.typical[piece]
        if not np.allclose(before, after, rtol=1e-9):
            subject = f"what {piece.name} is held at where a question does not state it"
            yield ChangedDefault(subject, _typical(before), _typical(after))


def _basis(model: Model, unlike: str = "") -> str:
    transform = model.curve.common.transform
    is_diagonal = len(transform) > 1 and np.array_equal(transform, np.diag(np.diag(transform)))
    words = "the terms, each standardised alone" if is_diagonal else "the terms, made orthogonal"
    return f"{words} over other rows" if words == unlike else words


def _scatter(model: Model) -> str:
    return model.curve.scatter.formula if model.curve.scatter else "1"


def _default_priors(model: Model) -> dict[str, str]:
    priors = model.priors
    named = dict(zip(coefficient_names(model.curve), priors.coefficients, strict=True))
    texts = {name: str(prior) for name, prior in {**named, **priors.scales}.items()}
    texts |= {name: f"lkj({shape:g})" for name, shape in priors.correlations.items()}
    joined = {*named, *model.family.scales[:1]} if priors.joint else set()
    return {name: text for name, text in texts.items() if name not in priors.stated | joined}


def _typical(values: np.ndarray) -> str:
    if np.ndim(values):
        return "a mix of its levels, " + listed((f"{share:.0%}" for share in values), 6)
    return f"{values:.6g}"
