"""Time a whole process."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

BAYESSPEC = Path(sys.executable).with_name("bayesspec")
# Installed packages, the peers among them, come with their bytecode; a checkout may have none.
compileall.compile_dir(Path(__file__).parents[1] / "src", quiet=1)


@dataclass(frozen=True)
class Timed:
    seconds: float
    gigabytes: float  # the peak memory of the largest process
    output: str


def timed(*command: object, **environment: str) -> Timed:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            [*map(str, command)], stdout=output, stderr=errors, env=os.environ | environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if status:
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{errors.read()[-2000:]}")
        return Timed(seconds, usage.ru_maxrss / 1e6, output.read())


def median_run(repeats: int, *command: object) -> Timed:
    """The median of several runs, after one that warms the caches."""
    runs = [timed(*command) for _ in range(repeats + 1)][1:]
    return sorted(runs, key=lambda run: run.seconds)[repeats // 2]
