"""Plot what the link workloads saved: `plot.py links.json` writes links.png beside it."""

import json
import sys
from collections import defaultdict
from itertools import cycle
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

Benchmark = dict[str, Any]
MARKERS = "os^Dv<>P"


def plot(saved: dict[str, Any]) -> Figure:
    workloads: dict[str, list[Benchmark]] = defaultdict(list)
    for benchmark in saved["benchmarks"]:
        workloads[benchmark["extra_info"]["workload"]].append(benchmark)
    targets = distinct(saved["benchmarks"], "target")

    figure = Figure(figsize=(max(2.7 * len(workloads), 7), 6), layout="constrained")
    grid = figure.subplots(2, len(workloads), sharex="col", sharey="row", squeeze=False)
    for (workload, benchmarks), time, memory in zip(workloads.items(), *grid, strict=True):
        time.set_title(workload, fontsize=10)
        draw(benchmarks, targets, time, memory)
    grid[0][0].set(yscale="log", ylabel="ms in native calls: median and range")
    grid[1][0].set(ylim=(0, None), ylabel="peak resident memory, MiB")
    handles = {line.get_label(): line for axes in grid[1] for line in axes.lines}
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=4, frameon=False)
    cpu = saved["machine_info"]["cpu"]
    figure.suptitle(f"{cpu.get('brand_raw', cpu['arch'])}; cache off unless named", fontsize=10)
    return figure


def draw(benchmarks: list[Benchmark], targets: list[str], time: Axes, memory: Axes) -> None:
    variants = distinct(benchmarks, "variant")
    for number, (target, marker) in enumerate(zip(targets, cycle(MARKERS), strict=False)):
        own = [one for one in benchmarks if one["extra_info"]["target"] == target]
        shift = 0.4 * ((number + 0.5) / len(targets) - 0.5)
        places = [variants.index(one["extra_info"]["variant"]) + shift for one in own]
        low, middle, high = (
            [one["stats"][name] * 1e3 for one in own] for name in ("min", "median", "max")
        )
        style: dict[str, Any] = {"color": f"C{number}", "marker": marker, "linestyle": ""}
        time.vlines(places, low, high, color=style["color"])
        time.plot(places, middle, **style)
        memory.plot(places, [one["extra_info"]["peak_mib"] for one in own], label=target, **style)
    memory.set_xticks(range(len(variants)), variants, fontsize=9)
    memory.set_xlim(-0.5, len(variants) - 0.5)
    for axes in (time, memory):
        axes.grid(axis="y", alpha=0.3)


def distinct(benchmarks: list[Benchmark], key: str) -> list[str]:
    return list(dict.fromkeys(one["extra_info"][key] for one in benchmarks))


if __name__ == "__main__":
    path = Path(sys.argv[1])
    plot(json.loads(path.read_text())).savefig(path.with_suffix(".png"), dpi=110)
    print(f"Plot: {path.with_suffix('.png')}")
