"""The words, the model and the first question of a starter spec."""

import re
from collections.abc import Sequence

import numpy as np

from bayesspec.data.table import quote_name
from bayesspec.language.quoting import quote_text
from bayesspec.scaffold import vocabulary as names
from bayesspec.scaffold.candidate import Candidate
from bayesspec.scaffold.columns import Profile
from bayesspec.scaffold.shapes import Pair, Shape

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
    outcome: Candidate, rows: int, groups: Sequence[Profile], better: object, own: Profile | None
) -> tuple[dict[str, object], dict[str, object]]:
    """`groups` set rows apart, as the arms of a test do. `own` holds a plain outcome's cells."""
    true = "true rate" if outcome.keys.keys() & {"successes", "events"} else "true value"
    shares = _shares(outcome, own)
    if groups:
        size = outcome.keys.get("trials") or outcome.keys.get("exposure")
        weight = f", weight={quote_name(size) if size in outcome.columns else size}" if size else ""
        first, *others = groups
        asked = {"by_group": f"mean({true}{weight})"} | shares
        questions: dict[str, object] = {
            key: {"ask": ask, "per": first.name} for key, ask in asked.items()
        }
        for at, group in enumerate(others, 2):
            questions[f"by_group_{at}"] = {"ask": asked["by_group"], "per": group.name}
        if outcome.is_plain and len(first.states) == 2:
            questions |= _contrast(first, is_ratio="censored" in outcome.keys)
        return {"curve": " + ".join(_term(group, outcome) for group in groups)}, questions
    model: dict[str, object] = {}
    if "successes" in outcome.keys and rows < FEWEST_TO_POOL:
        model = {"prior": "beta(1, 1)"}
    elif rows == 1:
        model = {"prior": "none"}
    if outcome.keys.get("value", "").startswith("log(") and "se" in outcome.keys:
        return model, {"ratio": "exp(intercept)"}
    if outcome.is_plain or rows == 1 or shares:
        return model, {
            "average": "curve()" if "weight" in outcome.keys else f"mean({true})",
            **shares,
        }
    if better == "lower":
        return model, {"lowest": f"P(rank(-{true}) == 1)"}
    return model, {"best" if better else "highest": f"P(rank({true}) == 1)"}


def _term(group: Profile, outcome: Candidate) -> str:
    is_pooled = outcome.is_plain and len(group.levels) > FEWEST_TO_POOL
    return f"(1 | {quote_name(group.name)})" if is_pooled else f"factor({quote_name(group.name)})"


def _contrast(group: Profile, is_ratio: bool) -> dict[str, object]:
    """One of two groups against the control, or else against the first in the alphabet."""
    states = sorted(group.states, key=lambda state: (state not in names.CONTROLS, state))
    first, second = (f"average({quote_name(group.name)}={group.literal(s)})" for s in states)
    return {"ratio": f"{second} / {first}"} if is_ratio else {"difference": f"{second} - {first}"}


def _shares(outcome: Candidate, own: Profile | None) -> dict[str, str]:
    """What people ask of lifetimes, ratings and categories, beside their mean."""
    if categories := outcome.keys.get("categories"):
        return {
            f"share_{at}": f"share(outcome == {quote_text(name)})"
            for at, name in enumerate(categories, 1)
        }
    if own and own.states and "rating" in outcome.keys:
        top = outcome.keys.get("levels", own.states)[-1]
        return {"top_share": f"mean(share(outcome == {own.literal(top)}))"}
    if own and len(own.filled) and "censored" in outcome.keys:
        # A round time within the follow-up, where the answer rests on the data.
        time = np.format_float_positional(np.median(own.filled), 1, fractional=False, trim="-")
        return {"median": "mean(quantile(0.5))", "lasting": f"mean(share(outcome > {time}))"}
    return {}


def for_results(sides: Pair) -> tuple[dict[str, object], dict[str, object]]:
    """The model and the questions for a win, draw or loss between two sides."""
    home, away = (quote_name(side.name) for side in sides)
    strength = {"ask": f"curve({home}={home})", "per": sides[0].name}
    questions: dict[str, object] = {"advantage": "intercept", "by_side": strength}
    return {"curve": f"versus({home}, {away})"}, questions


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
    if count in (outcome.keys.get("value"), outcome.keys.get("rating")) and len(count) > 2:
        words["value"] = count
    elif (
        outcome.keys.keys() & {"successes", "events"}
        and len(subject) > 3
        and re.search("[^s]s$", subject)
    ):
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
