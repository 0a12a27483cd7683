"""The words, the model and the first question of a starter spec."""

import re
from collections.abc import Sequence

from bayesspec.data.table import quote_name
from bayesspec.scaffold import vocabulary as names
from bayesspec.scaffold.candidate import Candidate
from bayesspec.scaffold.columns import Profile
from bayesspec.scaffold.shapes import Shape

FEWEST_TO_POOL = 4  # With fewer rows or groups, how much they differ cannot be learned.
_IRREGULAR = {"county": "counties", "country": "countries", "city": "cities", "study": "studies"}
_IRREGULAR |= {"facility": "facilities", "batch": "batches"}


def words_for(
    outcome: Candidate, id_parts: Sequence[Profile], label: Sequence[Profile]
) -> dict[str, object]:
    is_baseball = outcome.words.get("value") in ("batting average", "strikeouts per nine innings")
    words: dict[str, object] = {}
    if row := _row_word(id_parts, label, is_baseball):
        words["row"] = [row, _IRREGULAR[row]] if row in _IRREGULAR else row
    return words | (outcome.words or _value_words(outcome))


def model_and_questions(
    outcome: Candidate, rows: int, group: Profile | None, better: object
) -> tuple[dict[str, object], dict[str, object]]:
    """`group` sets rows apart, as the arms of a test do, so it belongs in the curve."""
    true = "true value" if "value" in outcome.keys else "true rate"
    is_plain = "value" in outcome.keys and "se" not in outcome.keys
    if group:
        name = quote_name(group.name)
        is_pooled = is_plain and len(group.levels) > FEWEST_TO_POOL
        curve = f"(1 | {name})" if is_pooled else f"factor({name})"
        size = outcome.keys.get("trials") or outcome.keys.get("exposure")
        weight = f", weight={quote_name(size) if size in outcome.columns else size}" if size else ""
        return {"curve": curve}, {"by_group": {"ask": f"mean({true}{weight})", "per": group.name}}
    model: dict[str, object] = {}
    if "successes" in outcome.keys and rows < FEWEST_TO_POOL:
        model = {"prior": "beta(1, 1)"}
    elif rows == 1:
        model = {"prior": "none"}
    if outcome.keys.get("value", "").startswith("log(") and "se" in outcome.keys:
        return model, {"ratio": "exp(intercept)"}
    if is_plain or rows == 1:
        return model, {"average": "intercept" if "weight" in outcome.keys else f"mean({true})"}
    if better == "lower":
        return model, {"lowest": f"P(rank(-{true}) == 1)"}
    return model, {"best" if better else "highest": f"P(rank({true}) == 1)"}


def for_shape(
    shape: Shape, outcome: Candidate, id_parts: Sequence[Profile]
) -> tuple[dict[str, object], dict[str, object]]:
    """The model and the questions for the sides of matches, or the arms of trials."""
    how, is_value = shape.stack, "value" in outcome.keys
    side = quote_name(how.name)
    true, compared = ("true value", " - ") if is_value else ("true rate", " / ")
    means = (f'average({side}="{label}")' for label in how.labels)
    questions: dict[str, object] = {"difference" if is_value else "ratio": compared.join(means)}
    if shape.kind == "match":
        team, opponent, *_ = map(quote_name, how.columns)
        by_team = {"by_team": {"ask": f"mean({true})", "per": team}}
        return {"curve": f"{side} + (1 | {team}) + (1 | {opponent})"}, questions | by_team
    # Arms are compared within their trial, since trials differ in risk and in the sizes of arms.
    trial = ":".join(quote_name(part.name) for part in id_parts if part.name != how.name)
    return {"curve": f"{side} + (1 | {trial})" if trial else side}, questions


def _row_word(
    id_parts: Sequence[Profile], label: Sequence[Profile], is_baseball: bool
) -> str | None:
    periods = [names.PERIODS.word_in(part.name) or "day" for part in id_parts if _is_period(part)]
    if is_baseball and set(periods) <= {"year", "season"}:
        return "season" if periods else "player"
    if len(id_parts) != 1:
        return None
    kinds = names.UNITS | names.Names("variant arm treatment group")
    units = (kinds.word_in(column.name) for column in (*id_parts, *label))
    return next(filter(None, (*periods, *units)), None)


def _is_period(column: Profile) -> bool:
    return column.is_time and (column.name in names.PERIODS or column.column.holds_dates)


def _value_words(outcome: Candidate) -> dict[str, str]:
    count = outcome.columns[0] if outcome.columns else ""
    subject = " ".join(word for word in names.words_of(count) if word not in names.FILLERS)
    words = {}
    if outcome.keys.get("value") == count and len(count) > 2:
        words["value"] = count
    elif "value" not in outcome.keys and len(subject) > 3 and re.search("[^s]s$", subject):
        words["value"] = f"rate of {subject}"
    if "successes" in outcome.keys:
        words["format"] = "30.0%"
    elif (
        outcome.keys.get("exposure") in outcome.columns and outcome.columns[-1] in names.POPULATION
    ):
        words["format"] = "per 100,000"
    if count in names.HARMS and count in outcome.keys.values():
        words["better"] = "lower"
    return words
