"""A named alternative, as a spec of its own."""

from bayesspec.errors import mistake, place_of, suggest
from bayesspec.spec.outcomes import OUTCOME_KEYS, changed_outcome, outcome_of
from bayesspec.spec.schema import AlternativeSpec, ModelSpec, Spec


def with_alternative(spec: Spec, name: str) -> Spec:
    if name not in spec.alternatives:
        remedy = suggest(name, spec.alternatives, "alternatives")
        raise mistake(f"there is no alternative `{name}`", remedy, place_of(name))
    alternative = spec.alternatives[name]
    changes = {key: getattr(alternative, key) for key in alternative.model_fields_set}
    before = {key: value for key, value in spec.data if key in OUTCOME_KEYS and value is not None}
    after = changed_outcome(before, {key: changes[key] for key in OUTCOME_KEYS if key in changes})
    if outcome_of(after) != outcome_of(before):
        changes = dict.fromkeys(("prior", "likelihood", "zeros")) | changes
    model = dict(spec.model) | {k: v for k, v in changes.items() if k in ModelSpec.model_fields}
    model["hyperpriors"] = _hyperpriors(spec.model, alternative)
    engine = changes.get("engine", spec.inference.engine) or "auto"
    return spec.model_copy(
        update={
            "data": spec.data.model_copy(update=dict.fromkeys(OUTCOME_KEYS) | after),
            "model": ModelSpec.model_validate(model),
            "inference": spec.inference.model_copy(update={"engine": engine}),
            "alternatives": {},
        }
    )


def _hyperpriors(model: ModelSpec, alternative: AlternativeSpec) -> dict[str, str]:
    if alternative.hyperpriors is None and "hyperpriors" in alternative.model_fields_set:
        return {}
    merged = {**model.hyperpriors, **(alternative.hyperpriors or {})}
    return {key: value for key, value in merged.items() if value is not None}
