"""A path, text or mapping to a validated `Spec`, or to all of its mistakes at once."""

from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from bayesspec.errors import Mistakes, Place, Problem, SpecError, Text, mistake, place_of
from bayesspec.spec.reader import read_yaml
from bayesspec.spec.rules import broken_rules
from bayesspec.spec.schema import QuestionSpec, Spec
from bayesspec.spec.settings import with_setting
from bayesspec.spec.shape_errors import meant_key, reword
from bayesspec.spec.source import SpecText, read_spec_file
from bayesspec.spec.write import dump_spec, json_schema
from bayesspec.spec.yaml_errors import slip_on

__all__ = ["dump_spec", "json_schema", "load_question", "load_spec", "parse_spec"]

MAX_PROBLEMS = 50


def load_spec(source: str | Path | Mapping[str, Any], settings: Sequence[str] = ()) -> Spec:
    """Reads a spec's file, or takes its mapping. A setting is such as `model.curve=age`."""
    if isinstance(source, Mapping):
        return _validated(source, settings, Mistakes())
    path = Path(source)
    return parse_spec(read_spec_file(path), path.name, path.parent, settings)


def parse_spec(text: str, origin: str, folder: Path, settings: Sequence[str] = ()) -> Spec:
    """Errors call the text `origin`; its data files are relative to `folder`."""
    mistakes = Mistakes()
    source = SpecText(text, origin)
    tree = read_yaml(source, mistakes)
    if not isinstance(tree, Mapping):
        raise _not_a_spec(source, tree)
    return _validated(tree, settings, mistakes).in_folder(folder)


def load_question(question: str | Mapping[str, Any]) -> QuestionSpec:
    """One question, written as under `questions`."""
    if isinstance(question, str):
        question = {"ask": question}
    located = {
        key: Text.at(words, Place("the question", 0, 1, len(words), words))
        for key, words in question.items()
        if isinstance(words, str)
    }
    # Any data will do: the question's columns are checked against the fit.
    tree = {"data": {"value": "y"}, "questions": {"question": {**question, **located}}}
    return _validated(tree, (), Mistakes()).questions["question"]


def _not_a_spec(source: SpecText, tree: Any) -> SpecError:
    place = place_of(tree)
    if place and (slip := slip_on(source, place.line - 1)):
        return SpecError(slip)
    return mistake(
        f"{source.origin} is {'empty' if tree is None else 'not a spec'}",
        "a spec has sections such as `data:` and `questions:`; "
        "`bayesspec init DATA` writes a starter for a data file",
        place,
    )


def _validated(tree: Mapping[str, Any], settings: Sequence[str], mistakes: Mistakes) -> Spec:
    for setting in settings:
        with mistakes.noted():
            tree = with_setting(tree, setting, mistakes)
    try:
        spec, errors = Spec.model_validate(tree, by_name=False), []
    except ValidationError as invalid:
        spec, errors = None, invalid.errors(include_url=False)[: MAX_PROBLEMS + 1]
    problems = mistakes.problems + _problems(tree, errors)
    if spec is None or problems:
        raise SpecError(*_in_reading_order(problems))
    return spec


def _problems(tree: Mapping[str, Any], errors: list[ErrorDetails]) -> list[Problem]:
    meant = {key for error in errors if (key := meant_key(error, tree))}
    misshapen = [
        reword(error, tree)
        for error in errors
        if error["type"] != "missing" or error["loc"][-1] not in meant
    ]
    return misshapen + list(islice(broken_rules(tree, meant), MAX_PROBLEMS + 1))


def _in_reading_order(problems: list[Problem]) -> list[Problem]:
    ordered = sorted(dict.fromkeys(problems), key=lambda one: one.place.line if one.place else 0)
    if len(ordered) > MAX_PROBLEMS:
        ordered[MAX_PROBLEMS:] = [Problem("there are more mistakes", "fix those above first")]
    return ordered
