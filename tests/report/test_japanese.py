"""`words.language: ja` leaves no English but names and code, and changes no number."""

import inspect
import io
import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from string import Formatter

import catalogue
import fitting
import numpy as np
import pandas as pd
import pytest
import test_remedies_of_findings
import test_remedies_of_outcomes
import yaml
from fitting import COBB, SPECS
from report.page_text import texts_of
from rich.console import Console

import bayesspec
from bayesspec.analysis.work import LeftOut
from bayesspec.checks.findings import Some, caution
from bayesspec.data.record import Loss
from bayesspec.engines.capabilities import ENGINES
from bayesspec.errors import Problem
from bayesspec.model.identify import and_remove
from bayesspec.report.terminal.lines import line, show
from bayesspec.report.terminal.result import result_lines
from bayesspec.report.words.answers import state
from bayesspec.report.words.findings.answers import OMISSIONS
from bayesspec.report.words.findings.notices import WORDINGS, notices
from bayesspec.report.words.formats import DATE, PERCENT, PLAIN
from bayesspec.report.words.language import speaking
from bayesspec.report.words.run import words_of
from bayesspec.report.words.vocabulary import Vocabulary
from bayesspec.spec.write import dump_spec

WORDS = {"language": "ja", "row": "記録", "value": "成績"}
NAMES = "bayesspec Bambi Beta Gamma JIS LOO MCMC NUTS PyMC R-hat SHA sd"
EQUATIONS = "Binomial Normal Weibull curve log logistic noise true value weight zeros"
CODE = re.compile(r"`[^`]*`|\{[^{}]*\}|[\w-]+\.(?:csv|json)", re.A)
WORD = re.compile(r"[A-Za-z][A-Za-z_-]*[A-Za-z]")
KANA_OR_KANJI = "[\u3000-\u30ff\u4e00-\u9fff\uff00-\uffef]"


def english_in(texts, *names):
    """The texts with a Latin word that is neither code nor in `names`."""
    known = {*WORD.findall(" ".join(map(str, [NAMES, *ENGINES, *names])))}
    return sorted({text for text in texts if {*WORD.findall(CODE.sub(" ", text))} - known})


# The catalogue


def by_english(messages):
    return {(each.context, each.id): each for each in messages if each.id}


def pairs():
    """Each message, in its plural if it has one, and its translation."""
    for each in by_english(catalogue.translated()).values():
        yield (each.id[1], each.string[0]) if each.pluralizable else (each.id, each.string)


def slots(template):
    """With their formats, but for a date, which each language takes apart in its own way."""
    fields = [(name, form) for _, name, form, _ in Formatter().parse(template) if name]
    return {"date" if name.startswith("date") else (name, form) for name, form in fields}


def test_the_catalogue_has_every_message_and_no_other():
    japanese = catalogue.translated()
    different = by_english(catalogue.in_source()).keys() ^ by_english(japanese).keys()
    assert not different and not japanese.obsolete, "run `python tests/catalogue.py`"
    assert [english for english, own in pairs() if not own] == []
    assert [key for key, each in by_english(japanese).items() if each.fuzzy] == []


def test_a_translation_keeps_its_slots_and_its_code():
    def code(text):
        return {*re.findall(r"`[^`]*`", text)}

    assert [own for english, own in pairs() if slots(own) != slots(english)] == []
    assert [own for english, own in pairs() if code(english) - code(own)] == []


def test_a_translation_has_no_english_and_no_stray_space():
    prose = [own for _, own in pairs() if not re.search(" [=~] ", own)]
    assert english_in(prose, "cp932") == []
    assert english_in([own for _, own in pairs()], "cp932", EQUATIONS) == []
    assert [own for own in prose if re.search(f" {KANA_OR_KANJI}|{KANA_OR_KANJI} ", own)] == []


def test_dates_and_large_numbers_are_written_the_japanese_way():
    with speaking("ja"):
        assert DATE.text(14335) == Vocabulary().level("day", "2009-04-01") == "2009年4月1日"
        assert [PLAIN.tick(x, x, x) for x in (2e4, 3e8)] == ["2万", "3億"]
        assert PERCENT.of_difference.span(0.01, 0.05, 0) == "+1～+5ポイント"


def test_a_terminal_breaks_no_number_and_starts_no_line_with_a_stop():
    sentence = "真の打率は約.396です（90%区間：.370～.425）。観測値は.420でした。"
    for width in range(12, 60):
        printed = io.StringIO()
        show([line(sentence, indent=2)], Console(file=printed, width=width))
        lines = printed.getvalue().split()
        assert "".join(lines) == sentence and not {each[0] for each in lines} & {*"。）："}
        assert re.findall(r"[\d.%]+", " ".join(lines)) == re.findall(r"[\d.%]+", sentence)


# Whole runs


def in_japanese(spec, table):
    """Every column and question has a Japanese name, so that any that is not used shows."""
    names = bayesspec.load(spec).check(table)[0].table.names
    columns = {name: f"列{number}" for number, name in enumerate(names)}
    own = {key: text for key, text in spec.get("words", {}).items() if key == "better"}
    return spec | {"words": own | WORDS | {"columns": columns}}


def assert_japanese(result, table):
    """The data's own words may show, and so may the spec's names for its questions and models."""
    spec, study = result.spec, result.study
    cells = itertools.chain(
        *(table[name].unique() for name in table.select_dtypes(exclude="number"))
    )
    own = [*spec.questions, *spec.alternatives]
    own += [part for each in spec.questions.values() for part in each.split or ()]
    own += re.findall(r'"(.*?)"', " ".join(spec.data.define.values()))
    names = [*cells, *own, *(name.replace("_", " ") for name in own)]
    # A chart's title, and any line of a terminal, cannot set code apart.
    code = [*study.parameters, *(c.term.name for c in study.model.curve.common.columns)]
    code += [each.code for each in (state(study, name, words_of(study)) for name in study.answers)]
    code += [f"{step.name}:" for step in result.data.steps]
    unmarked = "|".join(
        rf"(?<![A-Za-z]){re.escape(c)}(?![a-z])" for c in sorted(code, key=len)[::-1]
    )
    printed = io.StringIO()
    show(result_lines(result.run, is_verbose=True), Console(file=printed, width=5000))
    texts = [*texts_of(result.to_html()), *printed.getvalue().splitlines()]
    assert english_in([re.sub(unmarked, " ", CODE.sub(" ", text)) for text in texts], *names) == []


RNG = np.random.default_rng(1)
ROWS = pd.DataFrame({"arm": ["甲", "乙"] * 30, "x": np.arange(60) % 7, "g": np.arange(60) // 6})
DAYS = pd.date_range("2024-01-01", periods=60).strftime("%Y-%m-%d")
ARMS = 'average(arm="甲") - average(arm="乙")'
MODELS = {
    "a curve, an alternative and a forecast": (
        COBB[["year", "age", "AB", "H"]],
        fitting.spec(
            curve="age + age^2",
            questions={
                "ever": "P(max true average >= .400)",
                "peak": "peak(age)",
                "best": "P(rank(true average) == 1)",
                "good": {"ask": "P(true average > .350)", "fdr": 0.1, "where": "AB > 400"},
                "next": {"ask": "future_count(500)", "rows": "forecast"},
            },
            alternatives={"平坦": {"curve": "1", "text": "年齢を無視します。"}},
            forecast={"where": "year > 1925"},
            draws=400,
        ),
    ),
    "groups and an effect": (
        ROWS.assign(y=RNG.poisson(5 + ROWS.g), n=10),
        fitting.spec(
            {"events": "y", "exposure": "n"},
            id=[],
            prior="none",
            curve="arm + (1 | g)",
            questions={
                "lift": ARMS,
                "ratio": 'coef(arm, "甲")',
                "each": {"ask": "mean(true rate)", "per": "g"},
            },
            draws=400,
        ),
    ),
    "survival": (
        ROWS.assign(y=RNG.weibull(1.5, 60) * 9, alive=np.arange(60) % 4 == 0),
        fitting.spec(
            {"value": "y", "censored": "alive"},
            id=[],
            likelihood="weibull",
            curve="arm",
            questions={"lasts": "mean(share(outcome > 5))", "half": "mean(quantile(0.5))"},
            draws=400,
        ),
    ),
    "a back-test by date": (
        pd.DataFrame({"day": DAYS, "y": RNG.normal(np.arange(60) / 10)}),
        fitting.spec({"value": "y"}, id="day", curve="day", questions={"q": "peak(day)"}, draws=400)
        | {"backtest": {"along": "day", "last": 2}},
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_page_and_the_terminal_have_no_english(name):
    table, spec = MODELS[name]
    assert_japanese(bayesspec.run(in_japanese(spec, table), table, jobs=1), table)


def test_english_would_be_found(cobb_result):
    with pytest.raises(AssertionError):
        assert_japanese(cobb_result, COBB)


def test_cobbs_japanese_spec_has_no_english_and_the_same_record():
    def run(name):
        return bayesspec.run(bayesspec.load(SPECS / name, ["inference.draws=1000"]), jobs=1)

    def without_prose(record):
        if isinstance(record, list):
            return [*map(without_prose, record)]
        if not isinstance(record, dict):
            return record
        prose = {"title", "description", "text", "message", "help", "words"}
        return {key: without_prose(value) for key, value in record.items() if key not in prose}

    english, japanese = run("ty_cobb.yaml"), run("ty_cobb_ja.yaml")
    assert without_prose(japanese.to_json()) == without_prose(english.to_json())
    page = japanese.to_html()
    assert '<html lang="ja">' in page and english_in(texts_of(page)) == []
    assert re.search(r"真の打率の最大値が\.400以上である確率は8\d%です。", page)


LARGE = {"league_aging", "survivor_bias", "true_400_hitters", "true_400_pooled", "woba"}
LARGE |= {"football", "many_tests"}


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted({path.stem for path in SPECS.glob("*.yaml")} - LARGE))
def test_a_gallery_spec_has_no_english_once_its_words_are_japanese(name, monkeypatch):
    spec = yaml.safe_load(dump_spec(bayesspec.load(SPECS / f"{name}.yaml").spec))
    monkeypatch.chdir(SPECS)
    data = spec["data"]
    table = pd.read_csv(data["file"]) if "file" in data else pd.DataFrame(data["rows"])
    for each in (*spec["questions"].values(), *spec.get("alternatives", {}).values()):
        if isinstance(each, dict) and "text" in each:
            each["text"] = "説明です。"
    spec |= {"title": "題名", "description": "説明です。"}
    spec["inference"] = spec.get("inference", {}) | {"draws": 400}
    assert_japanese(bayesspec.run(in_japanese(spec, table), jobs=1), table)


# Findings

SOME, INNER = Some(("甲", "乙"), 9), caution("shape", distance=0.2)
BY_TYPE = {
    bool: [False, True],
    int: [1, 20],
    float: [0.5],
    str: ["甲"],
    Some: [SOME],
    tuple: [(0.3, 0.2, 0.4)],
    tuple[float, float]: [(0, 1), (0, np.inf)],
    Sequence[str]: [["甲"], ["甲", "乙"]],
    Sequence[float]: [[0, 1], [1, 2, 3]],
    Sequence[Sequence[str]]: [[["甲"], ["乙"]]],
    Sequence[tuple[str, str]]: [[("甲", "乙")]],
    Mapping[str, str]: [{"value": "t", "censored": "c"}],
    Mapping[str, float]: [{"甲": 1, "乙": 2}],
    Loss: [Loss("blanks", 2, 9, ("甲",)), Loss("hidden-counts", 2, 9, ("甲",), ("*",))],
    Problem: [Problem("誤り", "対処")],
    LeftOut: [LeftOut(None, INNER, has_failed) for has_failed in (False, True)],
}
BY_NAME = {
    "finding": [INNER],
    "entries": [np.array([0]), np.array([0, 1])],
    "remedy": [and_remove("甲", "scatter")],
    "reason": [*OMISSIONS],
    "engine": [name for name, engine in ENGINES.items() if engine.approximation],
    "subject": ["rows", "sd", "fixed", "coefficients"],
    "counted_as": ["successes", "failures", "events"],
    "unit": ["year", "week", "day"],
    "key": ["trials", "exposure", "weight", "se"],
}


def examples(kind, answer):
    """The finding's values, in enough combinations to take each branch of its wording."""

    def options(name, annotation):
        if type(None) in getattr(annotation, "__args__", ()):
            return [None, *options(name, annotation.__args__[0])]
        own = BY_NAME | {"about": [answer]} | ({"size": ["trials"]} if annotation is str else {})
        return own.get(name) or BY_TYPE[annotation]

    _, *parameters = inspect.signature(WORDINGS[kind][1]).parameters.values()
    each = {p.name: options(p.name, p.annotation) for p in parameters if p.kind != p.VAR_KEYWORD}
    return [dict(zip(each, values, strict=True)) for values in itertools.product(*each.values())]


def test_every_kind_of_finding_is_in_japanese():
    spec = fitting.spec(questions={"q": "true rate"}, draws=400) | {"words": WORDS}
    result = bayesspec.run(spec, COBB, jobs=1)
    found = [caution(k, **own) for k in WORDINGS for own in examples(k, result.answers["q"])]
    found.append(replace(INNER, groups=SOME, category="甲"))
    said = notices(found, Vocabulary.of(result.spec, result.study.model))
    texts = [text for each in said for text in (each.message, each.help)]
    assert english_in(texts) == []
    assert [text for text in texts if not text.endswith("。")] == []


CASES = test_remedies_of_findings.CASES | test_remedies_of_outcomes.CASES


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_a_finding_that_is_provoked_carries_no_english_in_its_values(name):
    table, spec, *_ = CASES[name]
    assert_japanese(bayesspec.run(in_japanese(spec, table), table, jobs=1), table)
