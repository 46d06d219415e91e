"""Turns what run.py measured into tables, and into the chart of docs/theory/performance.md."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class Side:
    name: str
    seconds: float
    mib: float | None = None
    remark: str = ""


@dataclass
class Comparison:
    job: str
    threads: int
    ours: Side
    peers: list[Side]

    def fastest_peer(self) -> Side:
        return min(self.peers, key=lambda peer: peer.seconds)


def cells_text(cells: Sequence[int]) -> str:
    return " x ".join(map(str, cells))


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def ratio_text(ratio: float) -> str:
    return f"{ratio:.0f}" if ratio >= 10 else f"{ratio:.1f}"


def time_text(seconds: float) -> str:
    return f"{figure(seconds)} s" if seconds >= 1 else f"{figure(1e3 * seconds)} ms"


def table(heads: str, rows: Iterable[Sequence[object]]) -> str:
    """A head that ends in a colon is that of a column of numbers."""
    names = heads.split("|")
    lines = [" | ".join(map(str, row)) for row in ([name.rstrip(":") for name in names], *rows)]
    rule = "|".join("--:" if name.endswith(":") else "---" for name in names)
    return "\n".join([f"| {lines[0]} |", f"|{rule}|", *(f"| {line} |" for line in lines[1:])])


def comparisons(measured: dict[str, Any]) -> Iterator[Comparison]:
    for row in measured["steps"]:
        sides = []
        for flags, milliseconds in row["step_ms"].items():
            name = "PyTorch, compiled" if "--compile" in flags else "PyTorch, eager"
            remark = flags.replace("--assembly ", "").replace(" --compile", "").replace(" --", ", ")
            sides.append(Side(name, milliseconds / 1e3, row["peak_resident_mib"][flags], remark))
        ours = Side("fempinn", sides[0].seconds, sides[0].mib)
        job = f"A step, {cells_text(row['cells'])} cells, batch {row['batch']}"
        yield Comparison(job, row["threads"], ours, sorted(sides[1:], key=lambda side: side.name, reverse=True))

    times = measured["assembly"]["step_ms"]
    peer = Side("PyTorch, eager", times["sparse"] / 1e3, remark="sparse")
    yield Comparison("Assembly in PyTorch, both ways", 1, Side("fempinn", times["fempinn"] / 1e3), [peer])

    row = measured["solve"]
    sides = [
        Side(name, seconds, row["peak_resident_mib"][name], f"error {row['displacement_error'][name]:.1e}")
        for name, seconds in row["seconds"].items()
    ]
    yield Comparison("Solving 40 x 40 x 40 cells", 2, sides[0], sides[1:])

    sides = [Side(name, seconds) for name, seconds in measured["launch"].items()]
    yield Comparison("Launch to the first step", 2, sides[0], sides[1:])


def speed_rows(jobs: Iterable[Comparison]) -> Iterator[Sequence[object]]:
    for job in jobs:
        for side in (job.ours, *job.peers):
            name = f"{side.name} ({side.remark})" if side.remark else side.name
            lead = (job.job, job.threads) if side is job.ours else ("", "")
            ratio = "" if side is job.ours else ratio_text(side.seconds / job.ours.seconds)
            yield *lead, name, time_text(side.seconds), ratio, f"{side.mib:,.0f} MiB" if side.mib else ""


def scaling_rows(rows: Iterable[dict[str, Any]]) -> Iterator[Sequence[object]]:
    for row in rows:
        one, two = row["step_ms"]
        size = cells_text(row["cells"]), row["batch"], f"{row['nodes']:,}"
        a_node = (f"{figure(1e6 * time / (row['nodes'] * row['batch']))} ns" for time in (one, two))
        yield *size, *a_node, f"{one / two:.2f}", f"{row['most_gain']:.2f}"


def kernel_rows(rows: Iterable[dict[str, Any]]) -> Iterator[Sequence[object]]:
    for row in rows:
        also = ""
        if "million_unknowns_per_second" in row:
            also = f"{row['million_unknowns_per_second']:.0f} million unknowns a second"
        elif row.get("direct_gflops", 0) > row["gflops"]:
            also = f"As {row['direct_gflops']:.0f} GFLOP/s of direct convolution"
        yield row["kernel"], f"{row['gflops']:.0f}", f"{row['share_of_peak']:.0%}", also


def scaling_table(rows: Iterable[dict[str, Any]]) -> str:
    legend = (
        "The time of a step for one node of one sample. The last column is what two separate runs gain from the\n"
        "second core, which is about the most that two threads can."
    )
    heads = "Cells|Batch:|Nodes:|One thread:|Two threads:|Gain:|Gain of two runs:"
    return f"{legend}\n\n{table(heads, scaling_rows(rows))}"


def kernel_table(rows: Iterable[dict[str, Any]]) -> str:
    legend = (
        "Rates on one core, against its peak as measured in the same run. Only executed operations count, and\n"
        "Winograd's algorithm executes a fifth of those of a direct convolution."
    )
    heads = "Kernel|GFLOP/s:|Of the peak:|That is"
    return f"{legend}\n\n{table(heads, kernel_rows(rows))}"


def draw(jobs: Sequence[Comparison], path: Path) -> None:
    from matplotlib.figure import Figure  # Only now, so that it is in no measured process's peak memory.

    chart = Figure(figsize=(8, 0.9 + 0.36 * len(jobs)), layout="constrained")
    axes = chart.subplots()
    ratios = [job.fastest_peer().seconds / job.ours.seconds for job in jobs]
    names = [f"{job.job}, {job.threads} thread{'s' * (job.threads > 1)}" for job in jobs]
    bars = axes.barh(names, [ratio - 1 for ratio in ratios], left=1, color="#2a6f97")
    peers = [job.fastest_peer().name.partition(",")[0] for job in jobs]
    axes.bar_label(
        bars, [f"{ratio_text(ratio)} × {peer}" for ratio, peer in zip(ratios, peers, strict=True)], padding=3
    )
    axes.set(xscale="log", xlim=(min(1, *ratios), 5 * max(ratios)), xlabel="The fastest peer's time over fempinn's")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    chart.savefig(path, dpi=100)


def write(measured: dict[str, Any], docs: Path) -> None:
    """Replaces what stands between <!-- bench: NAME --> and <!-- /bench --> in the page."""
    jobs = list(comparisons(measured))
    texts = {
        "machine": "{processor} ({device}), with PyTorch {torch} and torch-fem {torch-fem}.".format_map(
            measured["machine"]
        ),
        "speed": table("Job|Threads:|Program|Time:|Over fempinn's:|Peak memory:", speed_rows(jobs)),
    }
    page = docs / "theory/performance.md"
    marked = re.compile(r"(<!-- bench: (\w+) -->\n).*?(<!-- /bench -->)", re.DOTALL)
    page.write_text(marked.sub(lambda found: f"{found[1]}{texts[found[2]]}\n{found[3]}", page.read_text()))
    draw(jobs, docs / "images/speed.png")
