"""Hands the process over to the command inside the package. It stands apart, so as not to import NumPy first."""

import os
import sys


def main() -> None:
    os.execv(os.path.join(os.path.dirname(__file__), "fempinn", "bin", "fempinn"), ["fempinn", *sys.argv[1:]])
