"""The cap covers the results that a call returns. Each call has a process of its own, whose peak is then its own."""

import json
import re
import sys

import pytest
from installed import call

MEBIBYTE = 1 << 20
SCRIPT = """
import json, os, fempinn
case = fempinn.example("cantilever", cells=(8, 4, 4), samples=1)
case.forces = case.forces.reshape(1, -1, 3).repeat(1500, axis=0)
small = dict(steps=0, channels=2, depth=1, held_out=0)
settings = dict(memory={memory}, device="cpu", threads=1, element="full")
try:
    summary = fempinn.{call}.summary
    peak = 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    print(json.dumps([summary["peak_resident_bytes"], peak]))
except fempinn.OutOfMemoryError as error:
    print(error, os.listdir())
"""


@pytest.mark.parametrize(
    "command", ["solve(case, **settings)", "solve(case, 'out.h5', **settings)", "run(case, **small, **settings)"]
)
def test_results_are_under_the_cap_or_refused_before_the_work(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def under(memory):
        return call(sys.executable, "-W", "ignore", "-c", SCRIPT.format(memory=memory, call=command))

    refusal = under(MEBIBYTE)
    assert "The results take" in refusal and refusal.endswith("[]\n")
    cap = int(re.search(r"--memory (\d+)MiB", refusal)[1]) * MEBIBYTE
    reported, peak = json.loads(under(cap))
    assert 0.7 * cap < peak <= min(cap, reported + 2 * MEBIBYTE)
