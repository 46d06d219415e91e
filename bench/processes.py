"""Runs one side of a comparison in a process of its own, and measures it from outside."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent
BUILD = BENCH.parent / "build/release"


@dataclass
class Finished:
    output: str
    seconds: float  # From launch to exit.
    peak_mib: float  # Resident. Linux starts it at the launcher's, so a script that measures imports nothing large.

    def summary(self) -> dict[str, Any]:
        """The JSON object that ends the output."""
        return json.loads(self.output[self.output.index("{") :])


def measure(
    *command: object, threads: int | None = None, folder: Path | None = None, limit: float | None = None
) -> Finished:
    """With `threads`, the command is held to that many cores, always the same ones, and OpenMP and BLAS are told.

    After `limit` seconds it is stopped, which is no failure.
    """
    words = [str(word) for word in (("timeout", limit) if limit else ()) + command]
    environment = dict(os.environ)
    if threads:
        words = ["taskset", "--cpu-list", ",".join(map(str, sorted(os.sched_getaffinity(0))[:threads])), *words]
        environment["OMP_NUM_THREADS"] = str(threads)
    start = time.perf_counter()
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(words, stdout=subprocess.PIPE, stderr=log, text=True, env=environment, cwd=folder) as process,
    ):
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0 and not (limit and os.waitstatus_to_exitcode(status) == 124):
            log.seek(0)
            sys.exit(f"{output}{log.read()}\nThis failed: {' '.join(words)}")
    return Finished(output, time.perf_counter() - start, usage.ru_maxrss / 1024)
