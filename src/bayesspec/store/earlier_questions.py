"""What questions meant in formats 1 and 2, where today's would give other numbers or none."""

from collections.abc import Sequence
from dataclasses import replace

from numpy.typing import NDArray

from bayesspec.checks.findings import Finding, caution
from bayesspec.language.aggregates import weighted_mean
from bayesspec.language.nodes import Call, Name, Node
from bayesspec.language.values import Value
from bayesspec.model.model import Model
from bayesspec.questions.answer import Answer
from bayesspec.questions.asking import Asker
from bayesspec.questions.curves import own_weights, rows_curve
from bayesspec.questions.evaluate import QuestionEvaluator
from bayesspec.questions.reading import wording_of
from bayesspec.questions.rows import taking_part
from bayesspec.questions.scope import RowSource
from bayesspec.spec.schema import QuestionSpec


class _EarlierEvaluator(QuestionEvaluator):
    def meaning(self, node: Node) -> Value:
        match node:
            case Call("average", ()):
                return weighted_mean(self, node, rows_curve(node, self), own_weights(self))
            case Name("shrinkage", False):  # It was answered under group terms too.
                return self.of_rows(self.simulation.shrinkage)
        return super().meaning(node)


class EarlierAsker(Asker):
    evaluator = _EarlierEvaluator

    def taking_part(self, question: QuestionSpec, source: RowSource) -> NDArray:
        """No weight brought in a row without trials."""
        return taking_part(source, ())


def findings_as_judged(
    answer: Answer, found: Sequence[Finding], model: Model
) -> tuple[Finding, ...]:
    """Some comparisons that are now refused were answered, so they get only a caution."""
    is_skewed = model.family.is_normal_on_link and not model.outcome.link.has_units
    is_changed = "average()" in wording_of(answer.question).words and (is_skewed or model.traits)
    warnings = [replace(caution("earlier meaning"), answer="ask")] if is_changed else []
    return *(replace(finding, refusal=None) for finding in found), *warnings
