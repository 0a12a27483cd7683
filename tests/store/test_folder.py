import os
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from bayesspec.errors import SpecError
from bayesspec.store.folder import MANIFEST, digest, read_manifest, require_usable, write_folder

# Kills itself just before its nth operation on files.
DYING_WRITER = """
import itertools, os, signal, sys
from pathlib import Path
from bayesspec.store import folder

steps = itertools.count(1)
def die_in_time(event, _):
    if event.startswith(("open", "os.", "shutil.")) and next(steps) == last:
        os.kill(os.getpid(), signal.SIGKILL)

for last in itertools.count(1):
    target = Path(str(last), "out")
    folder.write_folder(target, {"answers.json": b"old", "data.csv": b"old"})
    (target / "note.txt").write_text("mine")
    if not os.fork():
        sys.addaudithook(die_in_time)
        folder.write_folder(target, {"answers.json": b"new", "data.csv": b"new"})
        os._exit(0)
    if os.wait()[1] == 0:
        break
"""


def files(text):
    return {"answers.json": text.encode(), "data.csv": text.encode()}


def contents(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def interrupt_once(*_):
    """As the command line does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt


def is_whole(folder):
    listed = read_manifest(folder)
    return bool(listed) and all(digest(folder / name) == listed[name] for name in listed)


@pytest.fixture
def out(tmp_path):
    write_folder(tmp_path / "out", files("old") | {"report.html": b"old"})
    return tmp_path / "out"


def test_new_results_replace_all_the_old_and_leave_no_litter(out):
    out.chmod(0o700)
    write_folder(out, files("new"))
    assert contents(out) == files("new")
    assert list(out.parent.iterdir()) == [out]
    assert out.stat().st_mode & 0o777 == 0o700


def test_the_users_notes_links_and_edits_are_kept(out, tmp_path):
    (out / "plots").mkdir()
    theirs = {"note.txt": b"1", "plots/a.png": b"2", "data.yours.csv": b"3", "curve.csv": b"4"}
    for name, content in (theirs | {"data.csv": b"5"}).items():
        (out / name).write_bytes(content)
    (out / "link").symlink_to(tmp_path / "nowhere")
    write_folder(out, files("new"))
    kept = contents(out)
    assert (kept.pop("answers.json"), kept.pop("data.csv")) == (b"new", b"new")
    assert kept == {
        "note.txt": b"1",
        "plots/a.png": b"2",
        "data.yours.csv": b"3",
        "curve.yours.csv": b"4",
        "data.yours2.csv": b"5",
    }
    assert (out / "link").is_symlink()


@pytest.mark.parametrize(
    ("name", "content"),
    [("data.csv", "a,b"), (MANIFEST, '{"name": "my app"}'), (MANIFEST, "[" * 100_000)],
    ids=["data", "manifest", "deep manifest"],
)
def test_a_folder_of_the_users_own_is_refused(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(SpecError, match="did not write"):
        write_folder(tmp_path, files("new"))
    assert [path.read_text() for path in tmp_path.iterdir()] == [content]


def test_a_manifest_cannot_claim_other_files(out):
    (out / "note.txt").write_text("mine")
    claim = f'{{\n"note.txt": "{digest(out / "note.txt")}",\n    "answers.json"'
    manifest = (out / MANIFEST).read_text()
    (out / MANIFEST).write_text(manifest.replace('{\n    "answers.json"', claim))
    assert "note.txt" in (out / MANIFEST).read_text()
    write_folder(out, files("new"))
    assert (out / "note.txt").read_text() == "mine"


def test_a_link_to_results_is_followed_and_kept(out, tmp_path):
    (tmp_path / "link").symlink_to(out)
    write_folder(tmp_path / "link", files("new"))
    assert (tmp_path / "link").is_symlink()
    assert contents(out) == files("new")


@pytest.mark.parametrize("target", ["mine.txt", "nowhere", "link"])
def test_a_link_to_anything_but_a_folder_is_refused(tmp_path, target):
    (tmp_path / "mine.txt").write_text("mine")
    (tmp_path / "link").symlink_to(target)
    with pytest.raises(SpecError, match=r"not a folder|loop"):
        write_folder(tmp_path / "link", files("new"))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "mine.txt"]
    assert (tmp_path / "mine.txt").read_text() == "mine"


@pytest.mark.parametrize("destination", ["file/out", "file", ".", "mine"])
def test_an_unusable_destination_is_refused_before_fitting(
    command, shipped, monkeypatch, destination
):
    Path("mine").mkdir()
    for name in ("file", "mine/file"):
        Path(name).touch()
    monkeypatch.setattr("bayesspec.api.carry_out", lambda *_: pytest.fail("it was fitted"))
    done = command("run", shipped / "ty_cobb.yaml", "--out", destination)
    assert (done.code, "--out" in done.err) == (2, True)


def test_a_kill_at_any_step_leaves_whole_results_and_loses_no_note(tmp_path):
    subprocess.run([sys.executable, "-c", DYING_WRITER], cwd=tmp_path, check=True)
    seen = set()
    for target in (run / "out" for run in tmp_path.iterdir()):
        if target.exists():
            assert is_whole(target)
            seen.add((target / "data.csv").read_text())
        assert len(list(target.parent.rglob("note.txt"))) == 1
        write_folder(target, files("next"))
        assert contents(target) == files("next") | {"note.txt": b"mine"}
        assert list(target.parent.iterdir()) == [target]
    assert seen == {"old", "new"}


@pytest.mark.parametrize("call", ["rename", "unlink", "rmdir"])
def test_ctrl_c_at_any_step_of_the_swap_leaves_the_users_files_in_place(out, monkeypatch, call):
    original, steps = getattr(os, call), []

    def interrupted(*arguments, **options):
        original(*arguments, **options)
        steps.append(call)
        if len(steps) >= first:
            signal.raise_signal(signal.SIGINT)

    notes = {"a.txt": b"1", "b.txt": b"2"}
    for name, content in notes.items():
        (out / name).write_bytes(content)
    before = signal.signal(signal.SIGINT, interrupt_once)
    for first in (1, 2, 3):
        steps.clear()
        signal.signal(signal.SIGINT, interrupt_once)
        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(os, call, interrupted)
            write_folder(out, files(str(first)))
        assert is_whole(out)
        assert notes.items() <= contents(out).items()
        assert list(out.parent.iterdir()) == [out]
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("room", [2_000, 100_000], ids=["in a table", "in posterior.nc"])
def test_a_full_disk_leaves_the_earlier_results(cobb_result, cobb_folder, room):
    before, limits = contents(cobb_folder), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(SpecError, match="cannot write"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            cobb_result.save(cobb_folder, report=False)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(cobb_folder) == before
    assert list(cobb_folder.parent.iterdir()) == [cobb_folder]


@pytest.mark.parametrize("name", ["a\0b", "\ud800", "loop/out", "new/" + "x" * 300, "/dev/null"])
def test_an_odd_path_is_our_error_before_and_after_a_fit(tmp_path, name):
    (tmp_path / "loop").symlink_to("loop")
    for attempt in (require_usable, lambda folder: write_folder(folder, files("new"))):
        with pytest.raises(SpecError, match="--out"):
            attempt(tmp_path / name)


def test_the_longest_name_can_be_written_and_replaced(tmp_path):
    for text in ("old", "new"):
        write_folder(tmp_path / ("x" * 255), files(text))
    assert contents(tmp_path / ("x" * 255)) == files("new")


def test_runs_into_one_folder_do_not_mix(out):
    (out / "note.txt").write_text("mine")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: write_folder(out, files(str(n))), range(12)))
    last = (out / "data.csv").read_text()
    assert contents(out) == files(last) | {"note.txt": b"mine"}
    assert is_whole(out)
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize("from_inside", [True, False])
def test_a_folders_own_spec_runs(command, cobb_folder, cobb_result, monkeypatch, from_inside):
    if from_inside:
        monkeypatch.chdir(cobb_folder)
    where = ["spec.yaml"] if from_inside else [cobb_folder / "spec.yaml", "--out", cobb_folder]
    found = command("run", *where, "--no-report", "--json").json
    assert found["answers"] == cobb_result.to_json()["answers"]
    assert is_whole(cobb_folder)
