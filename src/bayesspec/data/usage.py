"""Which columns a spec mentions, and at which point between the file and the answers."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from bayesspec.data.cells import fold
from bayesspec.data.table import Table
from bayesspec.errors import SpecError, Text, place_of
from bayesspec.language.functions import is_aggregate
from bayesspec.language.nodes import QUESTION_WORDS, Call, Name, Node, TrueValue
from bayesspec.language.parse import parse
from bayesspec.language.quoting import quote_name
from bayesspec.spec.outcomes import COUNT_KEYS, OUTCOME_KEYS
from bayesspec.spec.schema import AlternativeSpec, DataSpec, ModelSpec, OutcomeKeys, Spec

NO_SKIP = "none"  # `skip: none` says that every row is data, whatever it looks like.
# The names of these functions' arguments are columns, as in `average(arm="B")`.
_SETTING_COLUMNS = {"curve", "average", "peak", "trough", "share", "quantile"}


def names_in(texts: Iterable[str | None], table: Table | None = None) -> list[str]:
    """The columns that texts may mean. Given a table, a text that names a column is only that."""
    return [name for text in texts if text for name in _names(text, table)]


def _names(text: str, table: Table | None, reserved: frozenset[str] = frozenset()) -> list[str]:
    if table is not None and text in table and text not in reserved:
        return [text]
    found = [text] if table is None else []
    for node in nodes_of(text):
        if isinstance(node, Name) and (node.quoted or node.name not in reserved):
            found.append(Text.at(node.name, node.place))
        elif isinstance(node, TrueValue) or (
            isinstance(node, Call) and node.function in _SETTING_COLUMNS
        ):
            found += [Text.at(key, node.place) for key, _ in node.keywords]
    return found


def nodes_of(text: str) -> list[Node]:
    # The stage that evaluates a text is the one to report its mistakes.
    with suppress(SpecError):
        return list(parse(text).walk())
    return []


def outcome_texts(keys: OutcomeKeys | None) -> dict[str, str]:
    """The expression of each key that has one. That of `categories` is their sum."""
    stated = {key: getattr(keys, key, None) for key in OUTCOME_KEYS if key != "levels"}
    if names := stated["categories"]:
        stated["categories"] = Text.at(
            " + ".join(map(quote_name, names)), place_of(next(iter(names)))
        )
    return {key: text for key, text in stated.items() if text is not None}


def outcome_columns(spec: Spec, table: Table | None = None) -> list[str]:
    """The columns behind the outcome of the spec and of its alternatives."""
    sections = [spec.data, *spec.alternatives.values()]
    texts = [text for keys in sections for text in outcome_texts(keys).values()]
    return names_in([*texts, spec.data.count], table)


def behind_outcome(spec: Spec, keys: Iterable[str] = OUTCOME_KEYS) -> list[str]:
    """The expressions of these outcome keys, and of the definitions that they depend on."""
    sections = [spec.data, spec.forecast, *spec.alternatives.values()]
    texts = [text for each in sections for key, text in outcome_texts(each).items() if key in keys]
    texts += [spec.data.count] if spec.data.count and "count" in keys else []
    return with_definitions(texts, spec.data.define)


def with_definitions(texts: list[str], definitions: Mapping[str, str]) -> list[str]:
    for name, text in reversed(list(definitions.items())):
        if fold(name) in map(fold, names_in(texts)):
            texts = [*texts, text]
    return texts


def outcome_amounts(spec: Spec) -> list[str]:
    """The columns that are counts, sizes or measurements. Dates may be subtracted to give one."""
    measured = behind_outcome(spec, {*OUTCOME_KEYS} - {"rating", "censored"})
    texts = [text for text in measured if not _subtracts(text)]
    return [*amounts_in([*texts, *behind_outcome(spec, COUNT_KEYS)]), *spec.data.sum]


def _subtracts(text: str) -> bool:
    return any(getattr(node, "operator", None) == "-" for node in nodes_of(text))


def amounts_in(texts: Iterable[str], table: Table | None = None) -> list[str]:
    """The columns that texts add, subtract, multiply or divide, and do nothing else with."""
    found = []
    for text in texts:
        found += [text] if table is None or text in table else []
        with suppress(SpecError):
            found += [] if table is not None and text in table else amounts_of(parse(text))
    return found


def amounts_of(node: Node) -> list[str]:
    if isinstance(node, Name):
        return [Text.at(node.name, node.place)]
    is_arithmetic = getattr(node, "operator", None) in ("+", "-", "*", "/", "negate")
    return [name for child in node.children for name in amounts_of(child)] if is_arithmetic else []


def within_calls(texts: Iterable[str], function: str | None = None) -> set[str]:
    """The columns, folded, that texts pass to a function, or to any."""
    calls = (node for text in texts for node in nodes_of(text) if isinstance(node, Call))
    parts = (part for call in calls if function in (None, call.function) for part in call.arguments)
    return {fold(name) for part in parts for name in amounts_of(part)}


def naming_columns(spec: Spec) -> list[str]:
    return [*spec.data.id, *spec.data.label]


def curve_columns(spec: Spec, table: Table | None = None) -> list[str]:
    models = _models(spec)
    curves = [*predictor_texts(spec), *(each.learn_from or "1" for each in models)]
    # The usual curve, `1`, is the intercept even where a column has that name.
    return names_in([*(curve for curve in curves if curve != "1"), spec.model.separately], table)


def model_columns(spec: Spec, table: Table | None = None) -> list[str]:
    """The columns that curves and questions use."""
    found = curve_columns(spec, table)
    for question in spec.questions.values():
        split = question.split.values() if isinstance(question.split, dict) else [question.split]
        found += _names(question.ask, table, QUESTION_WORDS)
        found += names_in([question.where, *question.per, *split], table)
    return found


def copying_columns(spec: Spec, table: Table | None = None) -> list[str]:
    """The columns that `forecast.from` and `forecast.set` read or change."""
    if spec.forecast is None:
        return []
    changes = forecast_changes(spec)
    return [*changes, *names_in([spec.forecast.from_, *changes.values()], table)]


def backtest_columns(spec: Spec, table: Table | None = None) -> list[str]:
    if spec.backtest is None:
        return []
    return [spec.backtest.along, *spec.backtest.against, *names_in([spec.backtest.where], table)]


def _models(spec: Spec) -> list[ModelSpec | AlternativeSpec]:
    return [spec.model, *spec.alternatives.values()]


def predictor_texts(spec: Spec) -> list[str]:
    """The formulas that a forecast row needs the columns of."""
    models = _models(spec)
    texts = [getattr(each, key) for each in models for key in ("curve", "scatter", "zeros")]
    texts += [each.prior for each in models if "(" in (each.prior or "")]
    return [text for text in texts if text]


def sums_up_rows(data: DataSpec) -> bool:
    """Whether `define` or `where` lets one row depend on others."""
    return not all(map(_is_row_wise, [*data.define.values(), data.where or ""]))


def columns_after_steps(spec: Spec, table: Table | None = None) -> list[str]:
    held_out = spec.forecast.where if spec.forecast else None
    return [
        *naming_columns(spec),
        *outcome_columns(spec, table),
        *model_columns(spec, table),
        *copying_columns(spec, table),
        *backtest_columns(spec, table),
        *names_in([held_out, *outcome_texts(spec.forecast).values()], table),
    ]


def columns_after_sum(spec: Spec, table: Table | None = None) -> list[str]:
    later_steps = names_in([*spec.data.define.values(), spec.data.where], table)
    return [*later_steps, *columns_after_steps(spec, table)]


def columns_after_join(spec: Spec) -> list[str]:
    keys = [name for join in spec.data.join for name in join.on]
    return [*keys, *spec.data.fill, *spec.data.sum, *columns_after_sum(spec)]


def all_columns(spec: Spec) -> list[str]:
    return [*names_in([spec.data.skip]), *columns_after_join(spec)]


def naming_only_columns(spec: Spec) -> set[str]:
    """Ids and labels that nothing computes with, folded. These stay exactly as written."""
    computed_with = [
        *outcome_columns(spec),
        *model_columns(spec),
        *copying_columns(spec),
        *backtest_columns(spec),
        *names_in([spec.data.skip, spec.data.where, *spec.data.define.values()]),
        *names_in([spec.forecast.where] if spec.forecast else []),
    ]
    return set(map(fold, naming_columns(spec))) - set(map(fold, computed_with))


def forecast_changes(spec: Spec) -> dict[str, str]:
    """`forecast.set`, then the row-wise definitions that depend on it and that the fit uses."""
    if spec.forecast is None or not spec.forecast.set:
        return {}
    changed = set(map(fold, spec.forecast.set))
    following = {}
    for name, text in spec.data.define.items():
        sources = set(map(fold, names_in([text])))
        if sources & changed and fold(name) not in changed | sources and _is_row_wise(text):
            following[name] = text
            changed.add(fold(name))
    used = [*naming_columns(spec), *outcome_columns(spec), *model_columns(spec)]
    needed = set(map(fold, used))
    for name, text in reversed(following.items()):
        if fold(name) in needed:
            needed.update(map(fold, names_in([text])))
    return spec.forecast.set | {n: text for n, text in following.items() if fold(n) in needed}


def _is_row_wise(text: str) -> bool:
    return not any(map(is_aggregate, nodes_of(text)))
