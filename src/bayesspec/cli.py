"""The command line: it parses, calls the API and prints. Imports wait, so that `--help` is quick."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

import bayesspec
from bayesspec.errors import FitError, SpecError, mistake

DISAGREES, BAD_INPUT, UNTRUSTED, INTERRUPTED = 1, 2, 3, 130

app = typer.Typer(
    help="From a short YAML spec to a Bayesian answer that people can trust and share.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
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
Engine = Annotated[
    str | None, typer.Option(help="auto, direct, bambi, pymc, laplace or empirical-bayes.")
]
Seed = Annotated[int | None, typer.Option(help="The random seed.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Cores to use. By default, all of them.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Send the fits to this Dask scheduler.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"bayesspec {bayesspec.__version__}")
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
    no_report: Annotated[bool, typer.Option("--no-report", help="Write no HTML report.")] = False,
    open_report: Annotated[
        bool, typer.Option("--open", help="Open the report in a browser.")
    ] = False,
    engine: Engine = None,
    seed: Seed = None,
    data: DataFile = None,
    settings: Settings = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Fit a spec, answer its questions and write the results folder."""
    from bayesspec.report.terminal import line, result_lines, show
    from bayesspec.results.folder import refuse_foreign
    from bayesspec.results.record import json_text

    if open_report and no_report:
        raise mistake(
            "`--open` opens the report, and `--no-report` writes none", "drop one of them"
        )
    experiment = _load(spec, settings, data, engine, seed)
    folder = out or spec.with_suffix(".results")
    refuse_foreign(folder)
    result = bayesspec.run(experiment, jobs=jobs, scheduler=scheduler)
    if as_json:
        print(json_text(result.to_json()), end="", flush=True)
    else:
        show(result_lines(result))
    result.save(folder, report=not no_report)
    if not as_json:
        show([line(f"Results: {folder if no_report else folder / 'report.html'}", "dim")])
    if open_report:
        import webbrowser

        webbrowser.open((folder / "report.html").resolve().as_uri())
    raise typer.Exit(UNTRUSTED if result.status == "failed" else 0)


@app.command()
def check(
    spec: SpecPath, engine: Engine = None, data: DataFile = None, settings: Settings = None
) -> None:
    """Validate a spec and its data, and print the model with every prior. Fits nothing."""
    from bayesspec.report.commands import check_lines
    from bayesspec.report.terminal import show
    from bayesspec.threads import computing

    with computing():
        show(check_lines(*_load(spec, settings, data, engine, None).check()))


@app.command()
def init(
    data: Annotated[Path | None, typer.Argument(metavar="[DATA]", help="A data file.")] = None,
    example: Annotated[
        str | None, typer.Option(metavar="NAME", help="Copy a shipped spec with its data.")
    ] = None,
) -> None:
    """Write a commented starter spec in the current folder."""
    from bayesspec import starter
    from bayesspec.report.problems import printable

    if example and not data:
        written, notes = starter.copy_example(example, Path()), []
    elif data and not example:
        spec, notes = starter.write_starter(data, Path())
        written = [spec]
    else:
        remedy = f"the examples are {', '.join(starter.example_names())}"
        raise mistake("`init` takes either a data file or `--example NAME`", remedy)
    wrote = f"Wrote {', '.join(map(str, written))}."
    print(*map(printable, [wrote, *notes, f"Next: bayesspec run {written[0]}"]), sep="\n")


@app.command()
def ask(
    results: ResultsPath,
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="As written in a spec.")],
    where: Annotated[str | None, typer.Option(help="Consider only these rows.")] = None,
    per: Annotated[str | None, typer.Option(help="Answer for each value of this column.")] = None,
    as_json: AsJson = False,
) -> None:
    """Answer a new question from a stored run."""
    from bayesspec.checks.cautions import examine_answer
    from bayesspec.checks.findings import Finding
    from bayesspec.report.terminal import answer_lines, finding_lines, show
    from bayesspec.results.record import json_text

    stored = bayesspec.open_results(results)
    answer, record = stored.ask({"ask": question, "where": where, "per": per}), stored.record
    findings = [Finding(**found) for found in record["findings"] if "answer" not in found]
    findings += examine_answer("ask", answer)
    if as_json:
        notes = {"approximate": record["approximate"], "findings": [f.to_json() for f in findings]}
        print(json_text(answer.to_json() | notes), end="")
    else:
        show(
            [
                *answer_lines(answer, record["interval"], record["approximate"]),
                *finding_lines(findings),
            ]
        )
    raise typer.Exit(UNTRUSTED if record["status"] == "failed" else 0)


@app.command()
def verify(
    results: ResultsPath,
    engine: Engine = None,
    seed: Seed = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Check that a results folder is unedited, and that a fit with a fresh seed agrees."""
    from bayesspec.report.commands import verdict_lines
    from bayesspec.report.terminal import show

    verdict = bayesspec.verify(results, engine, seed=seed, jobs=jobs, scheduler=scheduler)
    show(verdict_lines(verdict))
    raise typer.Exit(UNTRUSTED if not verdict.is_trusted else 0 if verdict.agrees else DISAGREES)


@app.command()
def calibrate(
    spec: SpecPath,
    simulations: Annotated[
        int, typer.Option(min=20, max=100_000, help="Data sets to simulate.")
    ] = 200,
    as_json: AsJson = False,
    engine: Engine = None,
    seed: Seed = None,
    data: DataFile = None,
    settings: Settings = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Simulate from the model, refit, and report interval coverage and rank uniformity."""
    from dataclasses import asdict

    from bayesspec.report.commands import calibration_lines
    from bayesspec.report.terminal import show

    experiment = _load(spec, settings, data, engine, seed)
    found = bayesspec.calibrate(experiment, simulations=simulations, jobs=jobs, scheduler=scheduler)
    if as_json:
        print(json.dumps({"calibrated": found.is_calibrated} | asdict(found), indent=2))
    else:
        show(calibration_lines(found))
    raise typer.Exit(0 if found.is_calibrated else UNTRUSTED)


@app.command()
def schema() -> None:
    """Print the JSON Schema of a spec, for editors."""
    from bayesspec.spec.load import json_schema

    print(json.dumps(json_schema(), indent=2))


def _load(
    spec: Path, settings: list[str] | None, data: Path | None, engine: str | None, seed: int | None
) -> "bayesspec.Experiment":
    options: dict[str, Any] = {"inference.engine": engine, "inference.seed": seed}
    changes = [f"{key}={value}" for key, value in options.items() if value is not None]
    if data:
        changes += ["data.rows=null", "data.sha256=null"]
        changes.append(f"data.file={json.dumps(str(data.absolute()), ensure_ascii=False)}")
    return bayesspec.load(spec, [*changes, *(settings or [])])


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except SpecError as error:
        print(error, file=sys.stderr)
        sys.exit(UNTRUSTED if isinstance(error, FitError) else BAD_INPUT)
    except KeyboardInterrupt:
        os._exit(INTERRUPTED)
    sys.exit(0)
