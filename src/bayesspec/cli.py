"""The command line parses, calls the API and prints. Imports wait, so that `--help` is quick."""

import atexit
import gc
import json
import os
import sys
import warnings
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

import bayesspec
from bayesspec.errors import FitError, Mistakes, SpecError, mistake, printable
from bayesspec.runtime.interrupts import ending_on_interrupt
from bayesspec.runtime.shell import command_line, printing

DISAGREES, BAD_INPUT, UNTRUSTED = 1, 2, 3
# At Python's default, looking for garbage among imported modules takes a tenth of a short run.
GARBAGE_THRESHOLD = 100_000
# Start-up that a command has no use for: a search of every package, and threads that stay idle.
QUICK_START = {"PYDANTIC_DISABLE_PLUGINS": "__all__", "OPENBLAS_NUM_THREADS": "1"}

app = typer.Typer(
    help="From a short YAML spec to a Bayesian answer that people can trust and share.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
)

SpecPath = Annotated[Path, typer.Argument(metavar="SPEC", help="The spec's YAML file.")]
ResultsPath = Annotated[Path, typer.Argument(metavar="RESULTS", help="A results folder.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change the spec, as in model.curve=age."),
]
DataFile = Annotated[
    Path | None, typer.Option("--data", help="Read this file instead of the spec's.")
]
Allow = Annotated[
    list[Path] | None,
    typer.Option(metavar="PATH", help="Let the spec read this file or folder, beyond its own."),
]
Engine = Annotated[
    str | None, typer.Option(help="As under `inference`: auto, direct, sparse, pymc and others.")
]
Seed = Annotated[int | None, typer.Option(help="The random seed.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Cores to use. By default, all of them.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Send the fits to this Dask scheduler.")
]
AS_IN_DATA = "As under `data` in a spec."
ColumnName = Annotated[str | None, typer.Option(metavar="COLUMN", help=AS_IN_DATA)]
ColumnNames = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help=f"{AS_IN_DATA} Repeat it for several.")
]
Verbose = Annotated[bool, typer.Option("--verbose", help="Print every table and column.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        _print(f"bayesspec {bayesspec.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    pass


@app.command()
def run(
    spec: SpecPath,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The results folder.")] = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
    no_report: Annotated[bool, typer.Option("--no-report", help="Write no HTML report.")] = False,
    open_report: Annotated[
        bool, typer.Option("--open", help="Open the report in a browser.")
    ] = False,
    engine: Engine = None,
    seed: Seed = None,
    data: DataFile = None,
    allow: Allow = None,
    settings: Settings = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Fit a spec, answer its questions and write the results folder."""
    from bayesspec.report.terminal.result import result_lines, saved_text
    from bayesspec.store.folder import require_usable

    if open_report and no_report:
        raise mistake(
            "`--open` opens the report, and `--no-report` writes none", "drop one of them"
        )
    experiment = _load(spec, settings, data, allow, engine, seed)
    folder = out or spec.with_suffix(".results")
    require_usable(folder)
    result = bayesspec.run(experiment, jobs=jobs, scheduler=scheduler)
    mistakes = Mistakes()
    with mistakes.noted():  # Output that cannot be printed must not cost the fit.
        if as_json:
            _print_json(result.to_json())
        else:
            _show(result_lines(result.run, verbose))
    with (
        mistakes.noted(),
        warnings.catch_warnings(record=True, action="default", category=UserWarning) as warned,
    ):
        result.save(folder, report=not no_report)
    mistakes.raise_any()
    for warning in warned:
        print(f"warning: {printable(str(warning.message))}", file=sys.stderr)
    page = folder / "report.html"
    if not as_json:
        _print(saved_text(result.run, page if page.exists() else folder))
    if open_report and page.exists():
        _open_in_browser(page)
    raise typer.Exit(UNTRUSTED if result.status == "failed" else 0)


@app.command()
def check(
    spec: SpecPath,
    engine: Engine = None,
    data: DataFile = None,
    allow: Allow = None,
    settings: Settings = None,
) -> None:
    """Validate a spec and its data, and print the model with every prior. Fits nothing."""
    from bayesspec.report.terminal.commands import check_lines
    from bayesspec.runtime.threads import computing

    with computing():
        _show(check_lines(*_load(spec, settings, data, allow, engine, None).check()))


@app.command()
def init(
    context: typer.Context,
    data: Annotated[Path | None, typer.Argument(metavar="[DATA]", help="A data file.")] = None,
    example: Annotated[
        str | None, typer.Option(metavar="NAME", help="Copy a shipped spec with its data.")
    ] = None,
    successes: ColumnName = None,
    trials: ColumnName = None,
    events: ColumnName = None,
    exposure: ColumnName = None,
    value: ColumnName = None,
    se: ColumnName = None,
    weight: ColumnName = None,
    censored: Annotated[str | None, typer.Option(metavar="CONDITION", help=AS_IN_DATA)] = None,
    rating: ColumnName = None,
    levels: Annotated[
        list[str] | None, typer.Option(metavar="WORD", help="Repeat it, from the lowest level.")
    ] = None,
    categories: ColumnNames = None,
    count: ColumnName = None,
    likelihood: Annotated[
        str | None, typer.Option(metavar="NAME", help="As under `model` in a spec.")
    ] = None,
    id: ColumnNames = None,
    label: ColumnNames = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help=AS_IN_DATA)] = None,
    header_row: Annotated[
        list[int] | None, typer.Option(min=1, metavar="N", help=AS_IN_DATA)
    ] = None,
    separator: Annotated[str | None, typer.Option(metavar="MARK", help=AS_IN_DATA)] = None,
    decimal: Annotated[str | None, typer.Option(metavar="MARK", help=AS_IN_DATA)] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help=AS_IN_DATA)] = None,
) -> None:
    """Write a commented starter spec in the current folder."""
    from bayesspec.scaffold import starter

    keys = {key: given for key, given in context.params.items() if key not in ("data", "example")}
    stated = {key: list(x) if isinstance(x, tuple) else x for key, x in keys.items() if x}
    if example and not (data or stated):
        written, notes, options = starter.copy_example(example, Path()), [], []
    elif data and not example:
        made = starter.start_from(data, Path(), stated)
        written, notes, options = (
            [made.spec],
            made.notes,
            ["--allow", made.allow] * bool(made.allow),
        )
    else:
        fact = "`init` takes either a data file, with any options, or `--example NAME` alone"
        raise mistake(fact, f"the examples are {', '.join(starter.example_names())}")
    command = command_line(["bayesspec", "run", written[0], *options])
    _print(f"Wrote {', '.join(map(str, written))}.", *notes, f"Next: {command}")


@app.command()
def ask(
    results: ResultsPath,
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="As written in a spec.")],
    where: Annotated[str | None, typer.Option(help="Consider only these rows.")] = None,
    per: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN", help="Answer for each of its values. Repeat it for several."
        ),
    ] = None,
    rows: Annotated[str | None, typer.Option(help="fitted, forecast or all.")] = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
    jobs: Jobs = None,
) -> None:
    """Answer a new question from a stored run."""
    from bayesspec.report.terminal.result import answer_lines

    stored = bayesspec.open_results(results, jobs=jobs)
    keys = {"ask": question, "where": where, "rows": rows}
    asked: dict[str, Any] = {key: _as_typed(text) for key, text in keys.items() if text is not None}
    asked |= {"per": [*map(_as_typed, per)]} if per else {}
    answer, summary = stored.ask(asked), stored.summary
    if as_json:
        _print_json({"findings": []} | answer.to_json() | {"approximate": summary.approximate})
    else:
        _show(answer_lines(answer, summary.interval, summary.approximate, stored.words, verbose))
    raise typer.Exit(UNTRUSTED if summary.status == "failed" else 0)


@app.command()
def verify(
    results: ResultsPath,
    engine: Engine = None,
    seed: Seed = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Check that a results folder is unedited, and that a fit with a fresh seed agrees."""
    from bayesspec.report.terminal.commands import verdict_lines

    verdict = bayesspec.verify(results, engine, seed=seed, jobs=jobs, scheduler=scheduler)
    _show(verdict_lines(verdict))
    raise typer.Exit(UNTRUSTED if not verdict.is_trusted else 0 if verdict.agrees else DISAGREES)


@app.command()
def calibrate(
    spec: SpecPath,
    simulations: Annotated[int, typer.Option(max=100_000, help="Data sets to simulate.")] = 200,
    as_json: AsJson = False,
    engine: Engine = None,
    seed: Seed = None,
    data: DataFile = None,
    allow: Allow = None,
    settings: Settings = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Simulate from the model, refit, and report interval coverage and rank uniformity."""
    from dataclasses import asdict

    from bayesspec.report.terminal.commands import calibration_lines

    experiment = _load(spec, settings, data, allow, engine, seed)
    found = bayesspec.calibrate(experiment, simulations=simulations, jobs=jobs, scheduler=scheduler)
    if as_json:
        _print_json({"calibrated": found.is_calibrated} | asdict(found))
    else:
        _show(calibration_lines(found))
    raise typer.Exit(0 if found.is_calibrated else UNTRUSTED)


@app.command()
def schema() -> None:
    """Print the JSON Schema of a spec, for editors."""
    from bayesspec.spec.load import json_schema

    with printing():
        print(json.dumps(json_schema(), indent=2))


def _load(
    spec: Path,
    settings: list[str] | None,
    data: Path | None,
    allow: list[Path] | None,
    engine: str | None,
    seed: int | None,
) -> "bayesspec.Experiment":
    options: dict[str, Any] = {"inference.engine": engine, "inference.seed": seed}
    changes = [f"{key}={value}" for key, value in options.items() if value is not None]
    experiment = bayesspec.load(
        spec, [*changes, *map(_as_typed, settings or [])], allow=allow or ()
    )
    return experiment.with_data_file(data) if data else experiment


def _as_typed(words: str) -> str:
    """In an ASCII locale, `≥` arrives as undecoded bytes."""
    return words.encode(errors="surrogateescape").decode(errors="replace")


def _open_in_browser(page: Path) -> None:
    import webbrowser

    if not webbrowser.open(page.resolve().as_uri()):
        print("No browser was found to open the report in.", file=sys.stderr)


def _print(*lines: str) -> None:
    """Unwrapped, so that a path or a command can be copied."""
    with printing():
        print(*map(printable, lines), sep="\n")


def _print_json(content: dict[str, Any]) -> None:
    from bayesspec.store.record import json_text

    with printing():
        print(json_text(content), end="")


def _show(lines: Iterable[Any]) -> None:
    from bayesspec.report.terminal.lines import show

    with printing(), suppress(SystemExit):  # Left alone, rich ends the program at a closed pipe.
        show(lines)


def _invoke() -> None:
    try:
        app()
    except MemoryError as error:
        remedy = "lower `inference.draws` or `--jobs`, or fit fewer rows"
        raise mistake("there is not enough memory for this", remedy) from error


def main() -> None:
    os.environ.update(QUICK_START)
    gc.set_threshold(GARBAGE_THRESHOLD)
    atexit.register(gc.freeze)  # Spares Python its last search for garbage, on the way out.
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name) or Path(os.devnull).open("w")  # noqa: SIM115
        stream.reconfigure(errors="backslashreplace")
        setattr(sys, name, stream)
    try:
        with ending_on_interrupt():
            _invoke()
    except SpecError as error:
        with suppress(OSError):
            print(error, file=sys.stderr)
        sys.exit(UNTRUSTED if isinstance(error, FitError) else BAD_INPUT)
