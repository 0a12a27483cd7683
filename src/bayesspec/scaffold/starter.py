"""What `bayesspec init` writes: a starter spec for a data file, or a copy of a shipped one."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from bayesspec.analysis.plan import make_plans
from bayesspec.data.dataset import read_data, split_rows
from bayesspec.data.reading.access import is_within_reach
from bayesspec.errors import Problem, SpecError, mistake, suggest
from bayesspec.report.words.inputs import input_lines, table_rows
from bayesspec.report.words.vocabulary import capitalised
from bayesspec.runtime.files import write_new
from bayesspec.runtime.shell import command_line
from bayesspec.scaffold.asking import Stated
from bayesspec.scaffold.draft import draft_spec
from bayesspec.scaffold.text import spec_text
from bayesspec.spec.load import load_spec

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the specs inside the package; a checkout has them at its top.
SHIPPED = next(
    path for path in (_PACKAGE / "specs", _PACKAGE.parents[1] / "specs") if path.is_dir()
)


def example_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.yaml"))


def copy_example(name: str, folder: Path) -> list[Path]:
    """Writes the spec first in the list, then its data with their credits."""
    if name not in example_names():
        raise mistake(f"there is no example `{name}`", suggest(name, example_names(), "examples"))
    names = [f"{name}.yaml"]
    if data_file := load_spec(SHIPPED / names[0]).data.file:
        names += [data_file, "data/CREDITS.md"]
    return write_new({folder / each: (SHIPPED / each).read_bytes() for each in names})


@dataclass(frozen=True)
class Starter:
    spec: Path
    notes: list[str]  # what was guessed, and what reading the data left out
    allow: Path | None  # the data file, if the spec may not read it unasked


def start_from(data_file: Path, folder: Path, stated: Stated) -> Starter:
    """Writes a spec, and checks it as proof. `stated` are keys of `data`, or `likelihood`."""
    draft = draft_spec(data_file, stated)
    draft = replace(draft, data={"file": _path_from(folder, data_file)} | draft.data)
    text = spec_text(data_file.stem, draft)
    (path,) = write_new({folder / f"{data_file.stem}.yaml": text.encode()})
    allow = None if is_within_reach(data_file, folder) else data_file
    try:
        spec = load_spec(path).allowing([data_file])
        data = read_data(spec)
        rows, _ = split_rows(spec, data)
        make_plans(spec, data)
    except SpecError as error:
        command = command_line(["bayesspec", "run", path, *(["--allow", allow] if allow else [])])
        fact = f"{path} is written, but it needs your word on the above before it can run"
        raise SpecError(*error.problems, Problem(fact, f"edit it, then: {command}")) from None
    read = [f"{capitalised(line)}." for line in input_lines(data)]
    return Starter(path, [*draft.notes, *read, f"That gives {table_rows(len(rows))}."], allow)


def _path_from(folder: Path, file: Path) -> str:
    try:
        return Path(os.path.relpath(file, folder)).as_posix()
    except ValueError:  # On Windows, there is no way from one drive to another.
        return file.absolute().as_posix()
