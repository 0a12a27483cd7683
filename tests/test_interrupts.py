"""The command on a real terminal: its progress bars, Ctrl-C and a kill."""

import os
import pty
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from bayesspec.runtime.workers import Workers

pytestmark = pytest.mark.slow

PATIENCE = 240
# It would otherwise run for minutes.
ENDLESS = ("--set", "inference.tune=1000000", "--set", "inference.draws=200000")
STUBBORN_PROGRAM = """
import hashlib, time
from bayesspec.runtime.interrupts import ending_on_interrupt
with ending_on_interrupt():
    while True:
        try:
            print("ready")
            {work}
        except KeyboardInterrupt:
            {reaction}
"""
IDLE_WORKERS_PROGRAM = """
import time
from bayesspec.runtime.interrupts import ending_on_interrupt
from bayesspec.runtime.workers import Workers
def work(seconds):
    print("working", flush=True)
    time.sleep(seconds)
with ending_on_interrupt():
    Workers(jobs=2).map(work, [600, 600], "Fitting", seconds=100)
"""
SIGNALLED_PROGRAM = """
import signal
from bayesspec.runtime.interrupts import ending_on_interrupt, held
with ending_on_interrupt():
    try:
        with held():
            signal.raise_signal({number})
            print("whole")
        print("onward")
    finally:
        print("tidied")
"""
# Presses Ctrl-C as a library's function first returns, and lingers there as a busy machine would.
ILL_TIMED_PROGRAM = """
import os, pkgutil, signal, time
from bayesspec.runtime import interrupts
from bayesspec.runtime.workers import Workers
interrupts.TIDYING_SECONDS = 0.3
owner = pkgutil.resolve_name({owner!r})
original = owner.{function}
def interrupted(*arguments, **options):
    owner.{function} = original
    returned = original(*arguments, **options)
    os.killpg(0, signal.SIGINT)
    time.sleep(0.5)
    return returned
owner.{function} = interrupted
with interrupts.ending_on_interrupt():
    Workers(jobs=2).map(abs, [1, 2], "Fitting", seconds=100)
"""


class Terminal:
    def __init__(self, arguments, env):
        self.screen, device = pty.openpty()
        self.text = b""
        self.process = subprocess.Popen(
            arguments,
            stdin=subprocess.DEVNULL,
            stdout=device,
            stderr=device,
            env=os.environ | {"TERM": "xterm", "TTY_INTERACTIVE": "1"} | env,
            start_new_session=True,
            # A test run that was started in the background inherits an order to ignore it.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        os.close(device)

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, self.text[-2000:]
            assert self._read() or condition(), self.text[-2000:]

    def wait_for(self, words):
        self.wait_until(lambda: words.encode() in self.text)

    def _read(self):
        """False once every process that could write to the terminal has ended."""
        if not select.select([self.screen], [], [], 0.01)[0]:
            return True
        more = b""
        with suppress(OSError):
            more = os.read(self.screen, 65536)
        self.text += more
        return bool(more)

    def workers(self):
        lines = []
        with suppress(psutil.Error):
            lines = [child.cmdline() for child in psutil.Process(self.process.pid).children()]
        return [line for line in lines if "LokyProcess" in " ".join(line)]

    def wait_for_all_to_end(self):
        self.wait_until(lambda: not self._read())
        return self.process.wait()

    def assert_ctrl_c_ends_it_quietly(self):
        os.killpg(self.process.pid, signal.SIGINT)
        self.assert_ends_quietly()

    def assert_ends_quietly(self, number=signal.SIGINT):
        assert self.wait_for_all_to_end() == 128 + number
        for noise in (b"Traceback", b"KeyboardInterrupt", b"Warning", b"error"):
            assert noise not in self.text
        assert self.text.rfind(b"\x1b[?25h") >= self.text.rfind(b"\x1b[?25l"), "hidden cursor"


@pytest.fixture
def terminal():
    opened = []

    def start(*arguments, **env):
        opened.append(Terminal([str(argument) for argument in arguments], env))
        return opened[-1]

    yield start
    for each in opened:
        with suppress(ProcessLookupError):
            os.killpg(each.process.pid, signal.SIGKILL)
        each.process.wait()
        os.close(each.screen)


@pytest.fixture
def run(terminal, program, cobb_folder):
    """Starts a run into earlier results, which must be as they were when the test ends."""

    def state():
        return {path: path.read_bytes() for path in cobb_folder.iterdir()}

    before = state()
    yield lambda *options, **env: terminal(program, "run", *options, "--out", cobb_folder, **env)
    assert state() == before
    assert list(cobb_folder.parent.iterdir()) == [cobb_folder]


@pytest.mark.parametrize(("engine", "curve"), [("sparse", "smooth(age)"), ("pymc", "age + age^2")])
def test_ctrl_c_while_sampling(run, shipped, engine, curve):
    options = ("--engine", engine, "--set", f"model.curve={curve}", *ENDLESS)
    session = run(shipped / "ty_cobb.yaml", *options)
    session.wait_for("Sampling")
    session.assert_ctrl_c_ends_it_quietly()


def test_ctrl_c_while_worker_processes_start(run, careers_spec):
    session = run(careers_spec, "--jobs", 2, "--set", "inference.draws=100000")
    session.wait_until(session.workers)
    session.assert_ctrl_c_ends_it_quietly()


def test_ctrl_c_while_worker_processes_work(terminal):
    session = terminal(sys.executable, "-c", IDLE_WORKERS_PROGRAM)
    session.wait_for("working")
    session.wait_for("Fitting")
    session.assert_ctrl_c_ends_it_quietly()


@pytest.mark.parametrize(
    ("owner", "function"),
    [
        ("loky.backend.fork_exec", "fork_exec"),
        ("loky.process_executor", "kill_process_tree"),
        ("rich.live:Live", "start"),
    ],
    ids=["a worker is launched", "a worker is stopped", "a bar is started"],
)
def test_ctrl_c_at_the_worst_moment(terminal, owner, function):
    program = ILL_TIMED_PROGRAM.format(owner=owner, function=function)
    terminal(sys.executable, "-c", program).assert_ends_quietly()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_other_requests_to_end_are_met_as_ctrl_c_is(terminal, send, number):
    session = terminal(sys.executable, "-c", IDLE_WORKERS_PROGRAM)
    session.wait_for("working")
    session.wait_for("Fitting")
    send(session.process.pid, number)
    session.assert_ends_quietly(number)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_they_wait_for_a_held_step_and_then_tidy_up(terminal, number):
    session = terminal(sys.executable, "-c", SIGNALLED_PROGRAM.format(number=number))
    session.assert_ends_quietly(number)
    assert session.text.split() == [b"whole", b"tidied"]


def test_nohup_is_obeyed(terminal):
    ignoring = "import signal; signal.signal(signal.SIGHUP, signal.SIG_IGN)"
    program = ignoring + SIGNALLED_PROGRAM.format(number=signal.SIGHUP)
    session = terminal(sys.executable, "-c", program)
    assert session.wait_for_all_to_end() == 0
    assert session.text.split() == [b"whole", b"onward", b"tidied"]


def test_workers_do_not_outlive_a_killed_run(terminal):
    session = terminal(sys.executable, "-c", IDLE_WORKERS_PROGRAM)
    session.wait_for("working")
    session.wait_for("Fitting")
    session.process.kill()
    assert session.wait_for_all_to_end() == -signal.SIGKILL
    assert b"\x1b[?25l" not in session.text, "hidden cursor"


@pytest.mark.parametrize(
    ("work", "reaction"),
    [
        ("time.sleep(600)", "pass"),
        ("time.sleep(600)", "raise ImportError"),
        ("hashlib.pbkdf2_hmac('sha256', b'', b'', 2**31 - 1)", "raise"),
    ],
    ids=["swallow", "disguise", "ignore, as a compiler does"],
)
def test_no_library_can_keep_ctrl_c_from_ending_a_command(terminal, work, reaction):
    session = terminal(sys.executable, "-c", STUBBORN_PROGRAM.format(work=work, reaction=reaction))
    session.wait_for("ready")
    session.assert_ctrl_c_ends_it_quietly()


def test_no_bar_is_drawn_without_a_terminal(capsys):
    assert Workers(jobs=1).map(abs, [-1, -2], "Fitting", seconds=0) == [1, 2]
    assert capsys.readouterr() == ("", "")
