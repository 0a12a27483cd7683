"""Time a whole process."""

import compileall
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

MEMORY_INTERVAL = 0.2  # seconds
BAYESSPEC = Path(sys.executable).with_name("bayesspec")
# Installed packages, the peers among them, come with their bytecode; a checkout may have none.
compileall.compile_dir(Path(__file__).parents[1] / "src", quiet=1)


@dataclass(frozen=True)
class Timed:
    seconds: float
    gigabytes: float  # the peak of resident memory, added up over the process and its workers
    output: str


def timed(*command: object, **environment: str) -> Timed:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            [*map(str, command)], stdout=output, stderr=errors, env=os.environ | environment
        )
        sizes, ended = [0], threading.Event()
        threading.Thread(target=_watch_memory, args=(process.pid, sizes, ended)).start()
        try:
            status = process.wait()
        finally:
            ended.set()
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if status:
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{errors.read()[-2000:]}")
        return Timed(seconds, max(sizes) / 1e9, output.read())


def _watch_memory(pid: int, sizes: list[int], ended: threading.Event) -> None:
    while not ended.wait(MEMORY_INTERVAL):
        with suppress(psutil.Error):
            top = psutil.Process(pid)
            sizes.append(sum(p.memory_info().rss for p in (top, *top.children(recursive=True))))


def median_run(repeats: int, *command: object) -> Timed:
    """The median of several runs, after one that warms the caches."""
    runs = [timed(*command) for _ in range(repeats + 1)][1:]
    return sorted(runs, key=lambda run: run.seconds)[repeats // 2]
