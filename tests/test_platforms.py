"""Windows and macOS, imitated."""

import errno
import io
import os
import sys
from pathlib import Path

import pytest
from rich.console import Console

import bayesspec
from bayesspec.errors import SpecError
from bayesspec.report.terminal.lines import line, show
from bayesspec.runtime.shell import command_line
from bayesspec.store import folder as folders
from bayesspec.store.read import changes_in

QUICK = ("--no-report", "--set", "inference.draws=1000")


@pytest.fixture
def batter(shipped):
    return shipped / "one_batter.yaml"


def refuse(monkeypatch, function, is_refused):
    """Makes a function of `os` fail on some paths, as Windows does."""
    original = getattr(os, function)

    def refusing(path, *arguments, **options):
        if is_refused(Path(path)):
            raise PermissionError(errno.EACCES, "Access is denied", str(path))
        return original(path, *arguments, **options)

    monkeypatch.setattr(os, function, refusing)
    monkeypatch.setattr(folders, "PAUSES_SECONDS", (0, 0))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_file_open_in_excel_costs_neither_the_fit_nor_the_earlier_results(
    command, batter, cobb_folder, monkeypatch
):
    (cobb_folder / "note.txt").write_text("mine")
    before = contents(cobb_folder)
    refuse(monkeypatch, "rename", lambda path: path.is_relative_to(cobb_folder))
    for name in ("cobb-2.results", "cobb-3.results"):
        done = command("run", batter, *QUICK, "--out", cobb_folder)
        assert (done.code, name in done.err, "Excel" in done.err) == (2, True, True)
        assert changes_in(Path(name)) == []
    assert contents(cobb_folder) == before
    assert len(list(Path().iterdir())) == 3


def test_a_virus_scanners_brief_hold_is_waited_out(command, batter, cobb_folder, monkeypatch):
    holds = iter([True, True])
    refuse(monkeypatch, "rename", lambda path: next(holds, False))
    assert command("run", batter, *QUICK, "--out", cobb_folder).code == 0
    assert bayesspec.open_results(cobb_folder).record["rows"] == 1


@pytest.mark.parametrize(
    ("number", "code"), [(errno.EINVAL, 0), (errno.EPIPE, 0), (errno.ENOSPC, 2)]
)
@pytest.mark.parametrize("options", [(), ("--json",)])
def test_output_that_cannot_be_printed_does_not_stop_the_save(
    command, batter, monkeypatch, number, code, options
):
    class Closed(io.TextIOWrapper):
        def write(self, text):
            raise OSError(number, os.strerror(number))

    with Closed(Path("pipe").open("wb")) as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        assert command("run", batter, *QUICK, "--out", "out", *options).code == code
    assert changes_in(Path("out")) == []


def test_a_folder_that_denies_writing_is_refused_at_the_first_try(
    command, batter, cobb_result, monkeypatch, tmp_path
):
    denied, tries = tmp_path / "denied", []
    denied.mkdir()

    def is_denied(path):
        tries.extend([path] if path.parent == denied else [])
        return path.parent == denied

    for function in ("open", "mkdir"):
        refuse(monkeypatch, function, is_denied)
    done = command("run", batter, "--out", denied / "out")
    assert (done.code, done.out, "Access is denied" in done.err) == (2, "", True)
    with pytest.raises(SpecError, match="Access is denied"):
        cobb_result.save(denied / "out", report=False)
    # Windows's `tempfile` and lock files would each have tried again, without end.
    assert [path.name for path in tries] == [folders.PROBE] * 2


def test_the_legacy_console_is_sent_no_escape_codes():
    class Legacy(Console):
        """Stands for rich's Win32 renderer, which sees only what is not captured."""

        def _write_buffer(self):
            if not self._buffer_index:
                self.file.write("".join(segment.text for segment in self._buffer))
                self._buffer.clear()

    screen = io.StringIO()
    console = Legacy(file=screen, legacy_windows=True, force_terminal=True, color_system="windows")
    show([line("Verified", "green")], console)
    assert screen.getvalue().strip() == "Verified"


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        ("打率.yaml", "打率.yaml"),
        (r"D:\data\a.csv", r"D:\data\a.csv"),
        ("my spec.yaml", '"my spec.yaml"'),
        ("R&D.yaml", '"R&D.yaml"'),
        ("D:\\my data\\", '"D:\\my data\\\\"'),
        ('arm == "B"', '"arm == ""B"""'),
    ],
)
def test_a_command_for_cmd_exe_has_no_single_quotes(monkeypatch, word, quoted):
    monkeypatch.setattr(sys, "platform", "win32")
    assert command_line(["run", word]) == f"run {quoted}"


@pytest.mark.parametrize("name", [".DS_Store", "._notes", "desktop.ini", "Thumbs.db"])
def test_a_folder_that_was_only_looked_at_is_still_empty(cobb_result, tmp_path, name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_bytes(b"\0")
    assert changes_in(cobb_result.save(tmp_path / "out", report=False)) == []


@pytest.mark.parametrize("end", [b"\n", b"\r\n"], ids=["checked out on macOS", "on Windows"])
def test_a_folder_that_went_through_autocrlf_is_unedited(command, cobb_folder, cobb_result, end):
    for path in cobb_folder.iterdir():
        if path.suffix != ".nc":
            path.write_bytes(path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", end))
    assert changes_in(cobb_folder) == []
    asked = bayesspec.open_results(cobb_folder).ask("peak(age)")
    assert asked.value == cobb_result.answers["peak_age"].value
    assert command("run", cobb_folder / "spec.yaml", *QUICK, "--out", cobb_folder).code == 0
    assert not list(cobb_folder.glob("*.yours.*"))
