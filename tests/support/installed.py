"""Uses the built tree as those who install it do."""

import os
import subprocess
from pathlib import Path

BUILD = Path(os.environ["FEMPINN"]).resolve().parents[1]


def call(*words, **options):
    """The output of a command that succeeds."""
    __tracebackhide__ = True
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install_and_move(folder):
    call("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")
