"""The shape of a spec. Expressions stay text here; the stage that uses one parses it."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr, model_validator

from bayesspec.spec.values import (
    AS_NUMBER,
    Names,
    Range,
    Rows,
    Scores,
    Words,
    WordsOrMapping,
    one_or_more,
)

MAX_QUESTIONS = 1_000
MAX_ALTERNATIVES = 100
MAX_FOLDS = 1_000
MAX_DRAWS = 10_000_000
MAX_TUNE = 1_000_000
MAX_CHAINS = 64
MAX_SEED = 2**63 - 1
MAX_HEADER_ROW = 10_000

Engine = Literal[
    "auto", "direct", "sparse", "bambi", "pymc", "laplace", "empirical-bayes", "morris"
]
NameRule = Literal["ask", "ignore-case", "match-case", "exact"]
RowNumber = Annotated[int, Field(ge=1, le=MAX_HEADER_ROW), AS_NUMBER]
Fraction = Annotated[float, Field(gt=0, lt=1), AS_NUMBER]


def _key(description: str, default: Any = None, **rules: Any) -> Any:
    return Field(default, description=description, **rules)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, validate_by_name=True)
    null_is_kept: ClassVar[bool] = False

    @classmethod
    def spec_keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @model_validator(mode="before")
    @classmethod
    def _leave_out_empty_keys(cls, given: Any) -> Any:
        if cls.null_is_kept or not isinstance(given, Mapping):
            return given
        known = cls.spec_keys()
        return {key: value for key, value in given.items() if value is not None or key not in known}


class OutcomeKeys(Section):
    successes: Words | None = _key("Count of successes; without `trials`, a condition on each row.")
    trials: Words | None = _key("Count of trials that `successes` is out of.")
    events: Words | None = _key("Count of events, for a Poisson outcome.")
    exposure: Words | None = _key("Time or size over which `events` were counted.")
    value: Words | None = _key("A measurement, such as a height, a price or a survival time.")
    se: Words | None = _key("The known standard error of `value`.")
    weight: Words | None = _key("Weight of `value`, whose error sd is noise / sqrt(weight).")
    rating: Words | None = _key("An ordered outcome, such as stars.")
    levels: Names | None = _key("The values of `rating`, from lowest to highest.")
    categories: Scores | None = _key("Columns that count how trials ended, each with its score.")
    censored: Words | None = _key(
        "Where this holds, the outcome is only known to be at least that."
    )


class FileSpec(Section):
    file: Words | None = _key("A table, such as a CSV, Excel or JSON file, relative to the spec.")
    sheet: Words | None = _key("The sheet of a workbook, or the number of a page's table.")
    header_row: Annotated[tuple[RowNumber, ...], one_or_more(RowNumber)] = _key(
        "The row or rows that hold the column names, counted from 1.", ()
    )
    separator: Words | None = _key("The character between the cells of a text file.")
    decimal: Literal[".", ","] | None = _key("The decimal mark.")
    encoding: Words | None = _key("The encoding of a text file, such as cp1250.")
    blank: Names = _key("Cell texts that mean no value.", ())
    dates: dict[Words, Words] = _key("For a column of dates, its format, such as %d/%m/%Y.", {})
    sha256: Words | None = _key("If given, the file's SHA-256 hash must match.")


class StackSpec(Section):
    """Turns each row into several, and keeps its other columns."""

    name: Words = _key("The new column that tells the new rows apart.", ...)
    labels: Names = _key("Its values; by default, the headings of the first of `columns`.", ())
    columns: dict[Words, Annotated[Names, Field(min_length=1)]] = _key(
        "Each new column, and those that it is made of: a list, or a range such as 2019..2023.",
        ...,
        min_length=1,
    )


class JoinSpec(FileSpec):
    """Adds columns from another table, many to one."""

    file: Words = _key("The table to take columns from, relative to the spec.", ...)
    on: Names = _key("The column or columns that both tables share.", ..., min_length=1)
    stack: StackSpec | None = _key("Turn each of its rows into several first.")


class DataSpec(OutcomeKeys, FileSpec):
    """The table, the steps that prepare it, and its outcome."""

    rows: Rows = _key("Instead of `file`: the rows, each a mapping of columns to values.", ())
    id: Names = _key("The column or columns that name a row; by default, its number.", ())
    label: Names = _key("The column or columns to show people instead of the id.", ())
    count: Words | None = _key("How many rows like it each row stands for.")
    ranges: dict[Words, Range] = _key("For a cell that hides its number, [lowest, highest].", {})
    totals: Literal["find", "drop", "keep"] = _key("What to do about rows of totals.", "find")
    names: NameRule = _key("Which spellings are one name.", "ask")
    skip: Words | None = _key("Leave out the raw rows for which this expression holds.")
    stack: StackSpec | None = _key("Turn each row into several, such as one for each year.")
    join: Annotated[tuple[JoinSpec, ...], one_or_more(JoinSpec)] = _key(
        "Other tables to add columns from.", ()
    )
    fill: dict[Words, Words] = _key("For each column, the value that a blank stands for.", {})
    sum: Names = _key("Columns to add up over the rows that share an id.", ())
    define: dict[Words, Words] = _key("New columns and their expressions, in order.", {})
    where: Words | None = _key("Keep the rows for which this expression holds.")
    missing: Literal["error", "drop"] = _key("What a blank in a used column does.", "error")


class ModelSpec(Section):
    """How true values scatter around a curve."""

    likelihood: Words | None = _key("How a `value` scatters around its true value, such as gamma.")
    prior: Words | None = _key("A family to learn, `none`, or a fixed prior such as beta(2, 6).")
    curve: Words = _key("Formula for the mean on the link scale, such as age + age^2.", "1")
    hyperpriors: dict[Words, Words] = _key("A distribution or number for each parameter.", {})
    scatter: Words | None = _key("Formula for the log of the precision, spread or noise.")
    zeros: Words | None = _key(
        "Some rows are exactly zero: 1, or a formula for their share's logit."
    )
    learn_from: Words | None = _key("Only the rows for which this holds inform prior and curve.")
    separately: Words | None = _key("A column: fit each of its values as if it were alone.")


class QuestionSpec(Section):
    """A question with its options."""

    ask: Words = _key("The question, such as P(max true average >= .400).", ...)
    text: Words | None = _key("The question's wording in the report.")
    where: Words | None = _key("Consider only the rows for which this expression holds.")
    per: Names = _key("The column or columns for each of whose values to give one answer.", ())
    split: WordsOrMapping | None = _key(
        "A column, or named conditions, over which contributions are summed."
    )
    fdr: Fraction | None = _key("List the rows that pass at this false-discovery rate.")
    rows: Literal["fitted", "forecast", "all"] = _key("The rows that it is about.", "fitted")
    show: bool = _key("False for a step that only later questions use, by its name.", True)


def _asked(question: Any) -> Any:
    return question if isinstance(question, Mapping | QuestionSpec | list) else {"ask": question}


Question = Annotated[
    QuestionSpec, BeforeValidator(_asked, json_schema_input_type=Words | QuestionSpec)
]


class ForecastSpec(OutcomeKeys, FileSpec):
    """Rows that the fit does not see."""

    where: Words | None = _key("Hold out the rows for which this expression holds.")
    rows: Rows = _key("New rows, each a mapping of columns to values.", ())
    from_: Words | None = _key("Copy the fitted rows for which this holds.", alias="from")
    set: dict[Words, Words] = _key("Columns to change in the copies, such as age: age + 1.", {})
    new: Names = _key("Names that are new, though they resemble fitted ones; or `all`.", ())


class BacktestSpec(Section):
    """Fit the rows before each of some times, and score the forecasts of those that came next."""

    along: Words = _key("The column of times: numbers or dates.", ...)
    at: Names = _key("The times from which to forecast.", (), max_length=MAX_FOLDS)
    last: Annotated[int, Field(ge=1, le=MAX_FOLDS), AS_NUMBER] | None = _key(
        "Instead of `at`: so many of the last times."
    )
    where: Words | None = _key("Score only the rows for which this expression holds.")
    against: Names = _key("Columns that hold other people's forecasts.", ())
    new: Names = _key("Names that are really new, though like earlier ones; or `all`.", ())


class AlternativeSpec(OutcomeKeys):
    """Changes to the model, fitted beside it. `null` unsets a key."""

    null_is_kept = True

    text: Words | None = _key("A sentence for readers on what it assumes.")
    likelihood: Words | None = _key("Replaces `model.likelihood`.")
    prior: Words | None = _key("Replaces `model.prior`.")
    curve: Words | None = _key("Replaces `model.curve`.")
    scatter: Words | None = _key("Replaces `model.scatter`.")
    zeros: Words | None = _key("Replaces `model.zeros`.")
    learn_from: Words | None = _key("Replaces `model.learn_from`.")
    hyperpriors: dict[Words, Words | None] | None = _key("Merged into `model.hyperpriors`.")
    engine: Engine | None = _key("Replaces `inference.engine`.")


class InferenceSpec(Section):
    """How the posterior is computed."""

    engine: Engine = _key("The engine; `auto` takes the first exact one that fits.", "auto")
    draws: Annotated[int, Field(ge=100, le=MAX_DRAWS), AS_NUMBER] | None = _key(
        "Posterior draws, over all chains."
    )
    chains: Annotated[int, Field(ge=2, le=MAX_CHAINS), AS_NUMBER] = _key("NUTS chains.", 4)
    tune: Annotated[int, Field(ge=0, le=MAX_TUNE), AS_NUMBER] | None = _key(
        "Warm-up steps in each NUTS chain."
    )
    target_accept: Fraction | None = _key("NUTS acceptance rate; raise it against divergences.")
    seed: Annotated[int, Field(ge=0, le=MAX_SEED), AS_NUMBER] = _key("The random seed.", 1)
    interval: Fraction = _key("Probability inside each equal-tailed interval.", 0.9)


class WordsSpec(Section):
    """The reader's own words. They change no number."""

    language: Literal["en", "ja"] = _key("The language of the answers and the report.", "en")
    row: Names = _key("What a row is, such as season; or [singular, plural].", (), max_length=2)
    value: Words | None = _key("What the outcome is called, such as batting average.")
    format: Words | None = _key('A value as readers write it: ".300", "30%", "per 100,000".')
    better: Literal["higher", "lower"] | None = _key("Which end leads lists and answers.")
    columns: dict[Words, Annotated[Names, Field(min_length=1, max_length=2)]] = _key(
        "What readers call each column or question; or [singular, plural].", {}
    )
    levels: dict[Words, dict[Words, Words]] = _key(
        "For each column, what readers call its values.", {}
    )


class Spec(Section):
    """A bayesspec experiment: data, a model and questions."""

    version: Annotated[Literal[1], AS_NUMBER] = _key("The version of the spec language.", 1)
    title: Words | None = _key("The report's heading.")
    description: Words | None = _key("A paragraph under the heading.")
    data: DataSpec = _key("The table and its outcome.", ...)
    model: ModelSpec = Field(default_factory=ModelSpec, description="The prior and the curve.")
    questions: dict[Words, Question] = _key("Questions by name.", {}, max_length=MAX_QUESTIONS)
    forecast: ForecastSpec | None = _key("Rows to predict.")
    backtest: BacktestSpec | None = _key("Score forecasts of the past.")
    alternatives: dict[Words, AlternativeSpec] = _key(
        "Other models by name, to set beside this one.", {}, max_length=MAX_ALTERNATIVES
    )
    inference: InferenceSpec = Field(
        default_factory=InferenceSpec, description="The engine and its settings."
    )
    words: WordsSpec = Field(default_factory=WordsSpec, description="Wording for readers.")
    _folder: Path = PrivateAttr(default_factory=Path.cwd)
    _allowed: tuple[Path, ...] | None = PrivateAttr(default=None)

    @property
    def folder(self) -> Path:
        """The folder that relative data files are resolved against."""
        return self._folder

    @property
    def allowed(self) -> tuple[Path, ...] | None:
        """What the spec may read besides what came with it. None, for a mapping, is no limit."""
        return self._allowed

    def in_folder(self, folder: Path) -> Self:
        """The spec as a file in that folder, which may be a stranger's."""
        moved = self.model_copy()
        moved._folder, moved._allowed = folder.absolute(), self._allowed or ()
        return moved

    def allowing(self, paths: Iterable[str | PathLike[str]]) -> Self:
        """The spec with leave to read these files, and all that is below these folders."""
        wider = self.model_copy()
        if self._allowed is not None:
            wider._allowed = (*self._allowed, *(Path(path).absolute() for path in paths))
        return wider
