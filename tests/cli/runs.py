"""Runs that are watched while they train."""

import contextlib
import subprocess
import time
from pathlib import Path

from support import FEMPINN, TINY, read

RESULTS = Path("case.results.h5")
CHECKPOINT = Path("case.results.checkpoint.h5")
LOG = Path("log.jsonl")
RUN = ["run", "case.h5", *TINY, "--device", "cpu"]


def logged_steps():
    return LOG.read_text().count("\n") if LOG.exists() else 0


@contextlib.contextmanager
def training(*flags, launcher=(), until=logged_steps):
    """A run that has come as far as `until` says. It is killed at the end, if it is still there."""
    words = [*launcher, FEMPINN, *RUN, "--log", LOG, "-q", *flags]
    with subprocess.Popen([*map(str, words)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            while not until():
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.002)
            yield process
        finally:
            process.terminate() if launcher else process.kill()


def outcome(path=RESULTS):
    """All of the results that a run repeats."""
    return {name: values for name, values in read(path).items() if name != "history/resident_bytes"}
