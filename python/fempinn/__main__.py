"""Hands the process over to the fempinn command that was installed with this package."""

import os
import sys
from importlib import metadata

if __name__ == "__main__":
    command = next(file.locate() for file in metadata.files("fempinn") or () if file.parts[-2:] == ("bin", "fempinn"))
    os.execv(command, ["fempinn", *sys.argv[1:]])
