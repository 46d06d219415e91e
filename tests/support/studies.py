"""Small problem files that have parameters."""

import csv
from pathlib import Path

import numpy as np
from solid_blocks import deck_of, solid_block

RANGES = {"E": (100, 300), "soft": (2, 200), "fx": (-1, 1), "fz": (-2, 0), "lift": (0, 0.05)}
STUDY = """mesh = "block.inp"
[parameters]
E = [100, 300]
soft = { range = [2, 200], scale = "log" }
fx = [-1, 1]
fz = [-2, 0]
lift = [0, 0.05]
[[material]]
young = "E * (1 + y / 4)"
poisson = 0.3
[[material]]
region = { x = [2, 4] }
young = "soft + 0.01 * E"
poisson = 0.4
[[support]]
on = { x = 0 }
[[support]]
on = { x = 6, z = 0 }
components = "z"
displacement = "lift * (1 + y)"
[[load]]
on = { x = 6 }
force = ["fx", 0.1, 0]
[[load]]
on = { z = 2 }
traction = [0, 0, "fz * x / 6"]
[[output]]
name = "sag"
value = "uz"
at = [3.3, 0.7, 1.6]
[[output]]
name = "travel"
value = "ux"
on = { x = 6 }
reduce = "mean"
[[output]]
name = "peak"
value = "von_mises"
reduce = "max"
[[output]]
name = "=held"
value = "rz"
reduce = "sum"
"""
OUTPUTS = ["sag", "travel", "peak", "=held"]


def write_study(text=STUDY, cells=(8,), folder="."):
    Path(folder, "block.inp").write_text(deck_of(*solid_block(cells, (6, 2, 2))))
    Path(folder, "study.toml").write_text(text)
    return Path(folder, "study.toml")


def random_points(count, seed=0):
    random = np.random.default_rng(seed)
    return {name: random.uniform(*ends, count) for name, ends in RANGES.items()}


def write_table(columns, path="points.csv"):
    rows = np.column_stack(list(columns.values())).tolist()
    Path(path).write_text("\n".join([",".join(columns), *(",".join(map(repr, row)) for row in rows), ""]))
    return path


def read_table(path):
    with open(path) as file:
        header, *rows = csv.reader(file)
    columns = np.array([[float(cell or "nan") for cell in row] for row in rows]).T
    return dict(zip((name.lstrip("'") for name in header), columns, strict=True))


def output(name, value, rest):
    return f'[[output]]\nname = "{name}"\nvalue = "{value}"\n{rest}\n'


# The same study, changed so that it is not affine.
MOVING = STUDY.replace('"fz * x / 6"', '"fz * exp(-(x - 3 - 2 * fx)^2)"')
SHAPE = '[shape]\ndisplacement = ["0.3 * fx * x", 0, "2 * lift * z * x"]\n'
BODY_LOADS = '[[load]]\nbody_force = [0, "0.05 * fz", 0]\n[[load]]\non = { y = 2 }\npressure = "0.1 * fx"\n'
LINEAR = {
    "a load that moves": MOVING,
    "a shape": STUDY + SHAPE + BODY_LOADS + output("volume", "1 + ux", 'reduce = "integral"'),
    "Poisson's ratio": STUDY.replace("poisson = 0.4", 'poisson = "0.25 + 4 * lift"'),
    "a modulus that is no sum of positive terms": STUDY.replace("soft + 0.01 * E", "soft + E * (1.01 - y / 2) - x"),
}
RUBBER = MOVING.replace("poisson", 'model = "neo-hookean"\npoisson').replace("[2, 200]", "[20, 200]")
RUBBER = RUBBER.replace("lift * (1 + y)", "10 * lift * (1 + y)") + BODY_LOADS.replace("0.1 * fx", "0.5 * fx")

# The same study under laws that are evaluated on the host.
EXPANDS = STUDY.replace("[2, 200]", "[20, 200]").replace("poisson", "expansion = 1e-3\npoisson")
EXPANDS = EXPANDS.replace('"E * (1 + y / 4)"', '"E * (1 - temperature / 400)"')
HEAT = '[[support]]\non = { x = 0 }\ntemperature = "E / 3"\n[[load]]\non = { z = 2 }\nfilm = "1 + 20 * lift"\n'
HEAT += 'ambient = "10 * fx"\n' + output("warmth", "temperature", "at = [2.5, 1, 0]")
HEAT += output("heat", "heat_reaction", 'reduce = "sum"') + output("flux", "qx", 'on = { x = 1 }\nreduce = "mean"')
CONDUCTS = 'conductivity = "soft * (1 + temperature / 100) / 10"\n'
HEATED = {
    "given temperatures": EXPANDS + '[[load]]\ntemperature = "50 * fx * x / 6 + 1000 * lift"\n',
    "with a shape": EXPANDS + '[[load]]\ntemperature = "50 * fx + 5 * z"\n' + SHAPE,
    "conduction": STUDY[: STUDY.index("[[material]]")] + f"[[material]]\n{CONDUCTS}{HEAT}",
    "linear heat first": EXPANDS.replace("poisson", 'conductivity = "soft / 10"\npoisson') + HEAT,
    "other heat first": EXPANDS.replace("poisson", f"{CONDUCTS}poisson") + HEAT,
}
