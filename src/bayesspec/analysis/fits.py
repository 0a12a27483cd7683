"""The fits of one model: one to all the rows, or one to each group under `separately`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import batched, chain

from bayesspec.analysis.fit import AS_RATIO, Fit
from bayesspec.checks.panel import Variation
from bayesspec.errors import mistake, place_of
from bayesspec.model.model import Model
from bayesspec.questions.answer import Answer, Omission, merged, stack
from bayesspec.questions.quantities import Quantities
from bayesspec.questions.reading import wording_of
from bayesspec.runtime.threads import cores
from bayesspec.runtime.workers import Workers
from bayesspec.spec.schema import QuestionSpec

type Questions = Mapping[str, QuestionSpec]

GROUPS_PER_TASK, SECONDS_PER_GROUP = 24, 0.006


class Fits(tuple[Fit, ...]):
    @property
    def model(self) -> Model:
        """The first. All have the same outcome, family and formula."""
        return self[0].model

    @property
    def only(self) -> Fit | None:
        """The fit to all the rows; None under `separately`."""
        return None if self[0].group else self[0]

    @property
    def column(self) -> str | None:
        """That whose values are fitted separately."""
        return self[0].group.column if self[0].group else None

    @property
    def rows(self) -> int:
        return sum(len(fit.model.rows) for fit in self)

    @property
    def panel(self) -> list[Variation]:
        """The other priors that are tried, which all fits share."""
        return self[0].panel

    def answer(self, questions: Questions, named: Questions) -> dict[str, Answer]:
        """`named` are the questions that these may name."""
        asked = with_ratios(questions, self.model, named)
        return self.gather(asked, named, self._each(asked, named))

    def gather(
        self, asked: Questions, named: Questions, parts: Sequence[Mapping[str, Answer]]
    ) -> dict[str, Answer]:
        """Each fit's answers as one. If one group needs a median, all get one."""
        answers = {}
        for name, question in asked.items():
            if len({part[name].statistic for part in parts if name in part}) > 1:
                again = self._each({name: question}, named, by_median=True)
                parts = [{**part, **new} for part, new in zip(parts, again, strict=True)]
            if found := [part[name] for part in parts if name in part]:
                answers[str(name)] = self._with_lacking(stack(found), [name in p for p in parts])
            elif not name.endswith(AS_RATIO):
                fact = "no group has the rows that this question selects"
                raise mistake(fact, "check the values and their spelling", place_of(question.ask))
        for name in [name for name in answers if name.endswith(AS_RATIO)]:
            ratio, of = answers.pop(name), name.removesuffix(AS_RATIO)
            if len(ratio.ids) == len(answers[of].ids):
                answers[of] = replace(answers[of], as_ratio=ratio)
        return answers

    def _each(
        self, questions: Questions, named: Questions, by_median: bool = False
    ) -> list[dict[str, Answer]]:
        tasks, seconds = list(batched(self, GROUPS_PER_TASK)), SECONDS_PER_GROUP * len(self)
        work = partial(_answer_each, questions, named, by_median)
        return list(chain(*Workers(cores()).map(work, tasks, "Answering", seconds)))

    def _with_lacking(self, answer: Answer, has_answer: Sequence[bool]) -> Answer:
        pairs = zip(self, has_answer, strict=True)
        labels = tuple(fit.group.label for fit, has in pairs if fit.group and not has)
        lacking = [Omission("no rows", len(labels), labels, are_groups=True)] if labels else []
        return replace(answer, left_out=merged([*answer.left_out, *lacking]))


def with_ratios(questions: Questions, model: Model, named: Questions) -> dict[str, QuestionSpec]:
    """The questions, and each that is on the link's scale as a ratio or a value, for readers."""
    quantities, asked = Quantities.of_model(model, named), dict(questions)
    inverses = {"log ratio": "exp"}
    if model.has_plain_link:
        inverses["link"] = "logistic" if model.outcome.link.name == "logit" else "exp"
    for name, question in questions.items():
        subject, condition = wording_of(question).halves
        if inverse := inverses.get(quantities.of(wording_of(question).node).sort):
            ask = f"{inverse}({subject.text})" + (f" given {condition.text}" if condition else "")
            asked[name + AS_RATIO] = question.model_copy(update={"ask": ask})
    return asked


def _answer_each(
    questions: Questions, named: Questions, by_median: bool, fits: Sequence[Fit]
) -> list[dict[str, Answer]]:
    lightened = (fit.lightened() if fit.group else fit for fit in fits)
    return [fit.answer(questions, named, by_median) for fit in lightened]
