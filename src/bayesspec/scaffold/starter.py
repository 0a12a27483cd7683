"""What `bayesspec init` writes: a starter spec for a data file, or a copy of a shipped one."""

from collections.abc import Mapping
from pathlib import Path

from bayesspec.errors import mistake, suggest
from bayesspec.scaffold.guess import starter_spec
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
    return _write_new({folder / each: (SHIPPED / each).read_bytes() for each in names})


def write_starter(data_file: Path, folder: Path) -> tuple[Path, list[str]]:
    """The new spec, and what was guessed."""
    text, guesses = starter_spec(data_file, folder)
    return _write_new({folder / f"{data_file.stem}.yaml": text.encode()})[0], guesses


def _write_new(files: Mapping[Path, bytes]) -> list[Path]:
    try:
        for path, content in files.items():
            if path.exists() and path.read_bytes() != content:
                raise mistake(
                    f"{path} already exists", "move or rename it, or work in another folder"
                )
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    except OSError as error:
        raise mistake(f"cannot write {path}: {error.strerror}", "work in another folder") from error
    return list(files)
