"""What `check`, `verify` and `calibrate` print."""

from collections.abc import Mapping, Sequence

from bayesspec.analysis.backtest import Round
from bayesspec.analysis.plan import Plan
from bayesspec.analysis.scoring import MODEL
from bayesspec.checks.agreement import Verdict
from bayesspec.checks.calibration import Calibration
from bayesspec.data.dataset import Data
from bayesspec.report.tables.estimates import MOST_ENTRIES
from bayesspec.report.terminal.lines import Lines, line, table
from bayesspec.report.words.inputs import input_lines
from bayesspec.report.words.language import _, ngettext, speaking
from bayesspec.report.words.model import in_symbols, in_words, prior_lines
from bayesspec.report.words.run import counted_rows, separately_text
from bayesspec.report.words.vocabulary import Vocabulary

BARS = " ▁▂▃▄▅▆▇█"


def check_lines(
    data: Data, plan: Plan, alternatives: Mapping[str, Plan], rounds: Sequence[Round]
) -> Lines:
    # Gathered at once, since the language would outlast a generator that was left unfinished.
    with speaking(plan.spec.words.language):
        return iter([*_check_lines(data, plan, alternatives, rounds)])


def _check_lines(
    data: Data, plan: Plan, alternatives: Mapping[str, Plan], rounds: Sequence[Round]
) -> Lines:
    spec, words = plan.spec, Vocabulary.of_words(plan.spec.words)
    if spec.title:
        yield from (line(spec.title, "bold"), "")
    yield line(_("Data"), "bold")
    yield from (line(text, indent=2) for text in input_lines(data))
    rows = counted_rows([case.rows for case in plan.cases], words)
    yield line(_("{rows} to fit.", rows=rows), indent=2)
    yield from _model_lines(_("Model"), plan)
    for name, other in alternatives.items():
        yield from _model_lines(_("Alternative: {name}", name=name), other)
    if spec.backtest:
        yield from ("", line(_("Back-test"), "bold"))
        cells = [[r.fold.label, f"{len(r.plans[MODEL].rows):,}", f"{r.rows:,}"] for r in rounds]
        yield table(
            [words.column(spec.backtest.along), _("rows to fit"), _("rows to score")], cells
        )
    verdict = ngettext(
        "The spec, the data and {count:,} question are valid.",
        "The spec, the data and {count:,} questions are valid.",
        len(spec.questions),
    )
    yield from ("", line(verdict, "green"))


def _model_lines(title: str, plan: Plan) -> Lines:
    model, curve = plan.example, plan.spec.model.curve
    words = Vocabulary.of(plan.spec, model)
    heading = _("{title} (engine {engine})", title=title, engine=plan.engine)
    yield from ("", line(heading, "bold"))
    yield line(in_words(model, curve, words), indent=2)
    if column := plan.spec.model.separately:
        yield line(separately_text(len(plan.cases), words.column(column)), indent=2)
    yield ""
    yield from (line(symbols, indent=4) for symbols in in_symbols(model, curve))
    yield from ("", line(_("Priors, and what each implies with 90% probability:"), indent=2))
    for prior in prior_lines(model, words):
        yield line(f"{prior.subject()}: {prior.choice()}", indent=4)
        if implies := prior.implies:
            yield line(implies, "dim", 6)


def verdict_lines(verdict: Verdict) -> Lines:
    for change in verdict.changes:
        yield line(f"Not verified: {change}.", "bold red")
    if verdict.changes:
        return
    refit = f"a new fit (engine {verdict.engine}, seed {verdict.seed})"
    if not verdict.is_trusted:
        yield line(f"No verdict: {refit} failed its own checks.", "bold red")
    elif verdict.agrees:
        fact = f"the files are unedited, and {verdict.compared:,} figures agree with {refit}"
        yield line(f"Verified: {fact} within Monte Carlo error.", "green")
    else:
        count = f"{len(verdict.differences):,} of {verdict.compared:,}"
        yield line(f"Not verified: {count} figures differ from {refit}.", "bold red")
        rows = [
            [
                d.name,
                *("absent" if x is None else f"{x:.6g}" for x in (d.stored, d.fresh, d.allowed)),
            ]
            for d in verdict.differences[:MOST_ENTRIES]
        ]
        yield table(["figure", "stored", "new", "allowed gap"], rows)
        yield from _changed_default_lines(verdict)
        if verdict.other_release and not verdict.agrees_under_stored_defaults:
            yield line(
                f"Release {verdict.other_release} wrote these results. "
                "The changelog lists the kinds of answer that have been corrected since."
            )


def _changed_default_lines(verdict: Verdict) -> Lines:
    if not verdict.changed_defaults:
        return
    yield from ("", line("These defaults have changed since the results were written:", "bold"))
    for default in verdict.changed_defaults[:MOST_ENTRIES]:
        yield line(f"{default.subject}: was {default.then}; is now {default.now}", indent=2)
    if verdict.agrees_under_stored_defaults:
        yield line(
            "They explain the difference: under the earlier defaults a new fit agrees. "
            "For today's answers, run the folder's spec.yaml."
        )
    else:
        yield line("They do not explain it: under the earlier defaults a new fit differs too.")


def calibration_lines(found: Calibration) -> Lines:
    yield line(
        f"{found.simulations:,} data sets simulated from the model, each fitted by {found.engine}"
    )
    if found.untrusted:
        yield line(
            f"{found.untrusted:,} fits failed their own checks and are not counted.", "yellow"
        )
    rows = []
    for quantity in found.quantities:
        tallest = max(quantity.histogram)
        bars = "".join(
            BARS[round(count / tallest * (len(BARS) - 1))] for count in quantity.histogram
        )
        rows.append([quantity.name, f"{quantity.coverage:.1%}", bars, f"{quantity.p_value:.2g}"])
    yield table(["", f"in {found.interval * 100:g}% interval", "ranks (should be flat)", "p"], rows)
    if found.is_calibrated:
        yield line("Calibrated: intervals cover as they should, and ranks are uniform.", "green")
    else:
        names = (
            ", ".join(quantity.name for quantity in found.suspects)
            or "too few fits could be counted"
        )
        yield line(f"Not calibrated: {names}.", "bold red")
