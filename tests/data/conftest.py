import textwrap

import pytest

from bayesspec.data.dataset import read_data, split_rows
from bayesspec.errors import SpecError
from bayesspec.spec.load import parse_spec


class Project:
    """A folder with tables and a spec, as a user would have."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, content, name="t.csv"):
        raw = content if isinstance(content, bytes) else content.encode()
        (self.folder / name).write_bytes(raw)
        return self

    def spec(self, *data, rest="", file="t.csv", outcome=("successes: H", "trials: AB")):
        """`data` are further lines under `data:`, and `rest` the other sections."""
        lines = [*([f"file: {file}"] if file else []), *outcome, *data]
        text = "data:\n" + textwrap.indent("\n".join(lines), "  ") + f"\n{rest}\n"
        return parse_spec(text, "spec.yaml", self.folder)

    def data(self, *data, **options):
        return read_data(self.spec(*data, **options))

    def split(self, *data, **options):
        spec = self.spec(*data, **options)
        return split_rows(spec, read_data(spec))

    def rows(self, *data, **options):
        return self.split(*data, **options)[0]

    def seen(self, *data, **options):
        """Each fitted row as (label, y, size)."""
        rows = self.rows(*data, **options)
        return list(zip(rows.labels, rows.y.tolist(), rows.size.tolist(), strict=True))

    def problems(self, *data, **options):
        spec = self.spec(*data, **options)
        with pytest.raises(SpecError) as caught:
            split_rows(spec, read_data(spec))
        return caught.value.problems

    def problem(self, *data, **options):
        (problem,) = self.problems(*data, **options)
        return problem


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
