"""The shape of a spec. Expressions stay text here; the stage that uses one parses it."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator, WithJsonSchema


def _words(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("expected a line of text")
    return value if isinstance(value, str) else repr(value)


# Unlike `str`, this keeps a `Text`, and so the place where it was written.
Words = Annotated[
    str,
    PlainValidator(_words),
    PlainSerializer(str, return_type=str),
    WithJsonSchema({"type": ["string", "number"]}),
]
Engine = Literal["auto", "direct", "bambi", "pymc", "laplace", "empirical-bayes"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class OutcomeKeys(Section):
    successes: Words | None = None
    trials: Words | None = None
    events: Words | None = None
    exposure: Words | None = None
    value: Words | None = None
    se: Words | None = None
    weight: Words | None = None


class DataSpec(OutcomeKeys):
    file: Words | None = None
    id: tuple[Words, ...] = ()
    label: Words | None = None


class ModelSpec(Section):
    prior: Words | None = None
    curve: Words = "1"
    hyperpriors: dict[Words, Words] = {}
    separately: Words | None = None


class QuestionSpec(Section):
    ask: Words
    text: Words | None = None
    where: Words | None = None
    per: Words | None = None
    split: Words | dict[Words, Words] | None = None
    fdr: float | None = Field(None, gt=0, lt=1)
    rows: Literal["fitted", "forecast"] = "fitted"


class InferenceSpec(Section):
    engine: Engine = "auto"
    draws: int | None = Field(None, ge=100)
    chains: int = Field(4, ge=2, le=64)
    tune: int | None = Field(None, ge=0)
    target_accept: float | None = Field(None, gt=0, lt=1)
    seed: int = Field(1, ge=0)
    interval: float = Field(0.9, gt=0, lt=1)


class Spec(Section):
    version: Literal[1] = 1
    title: Words | None = None
    description: Words | None = None
    data: DataSpec
    model: ModelSpec = ModelSpec()
    questions: dict[Words, QuestionSpec] = {}
    inference: InferenceSpec = InferenceSpec()
