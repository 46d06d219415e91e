"""What the notebooks that call the command share."""

import os
import shlex
import subprocess
from pathlib import Path

BINARY = Path(os.environ.get("FEMPINN", Path(__file__).parents[1] / "build/release/bin/fempinn")).resolve()


def fempinn(arguments: str) -> str:
    """Runs the command and returns its summary. Its warnings are printed."""
    done = subprocess.run([BINARY, *shlex.split(arguments), "--quiet"], capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    print(done.stderr, end="")
    return done.stdout
