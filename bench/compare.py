"""Runs each benchmark beside its peer, in turns, and prints the ratios of the medians."""

import argparse
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench import counts, runs
from bench.plot import Bar, draw
from bench.runs import Figures, Run, beside_a_busy_core, ndcm, ours, ucx, work

Results = dict[str, list[Figures]]


def on_host() -> dict[str, dict[str, Run]]:
    return {
        "core": {
            "core": ndcm("core"),
            "thousand": ndcm("core", "--open", 1000),
            "million": ndcm("core", "--open", 1_000_000),
        },
        "threads": {
            "two threads": work("two-threads", 10_000_000),
            "one thread": work("one-thread", 10_000_000),
        },
        "connect": {
            "connect": ndcm("connect"),
            "tcp": ours("bench_sockets", "tcp"),
            "polling": ndcm("connect", "--busy-poll", "100us"),
            "64": ndcm("connect", "--parallel", 64),
            "datagrams": ours("bench_sockets", "datagrams"),
            "outside": runs.from_outside,
            "busy": beside_a_busy_core(ndcm("connect")),
            "busy tcp": beside_a_busy_core(ours("bench_sockets", "tcp")),
        },
        "scale": {
            "10,000": ndcm("connect", "--parallel", 64, "--open", 10_000),
            "100,000": ndcm("connect", "--parallel", 64, "--open", 100_000),
            "bursts": work("bursts", 10_000),
        },
        "data": {
            "latency": ndcm("latency"),
            "tag_lat": ucx("tag_lat", 64, 50_000),
            "nd": ours("bench_nd"),
            "write": ndcm("bandwidth"),
            "tag_bw": ucx("tag_bw", 2**20, 2000),
            "read": ndcm("bandwidth", "--read"),
            "stream": ours("bench_sockets", "stream"),
        },
    }


def in_guest(guest: runs.InGuest) -> dict[str, Run]:
    return {
        "guest connect": guest.ndcm("connect", "--parallel", 64, "--open", 1000, "--depth", 1),
        "cmtime": guest.cmtime,
        "guest deep": guest.ndcm("connect", "--parallel", 64, "--open", 1000),
        "guest latency": guest.ndcm("latency", "--count", 2000),
        "ib_send_lat": guest.ib_send_lat,
    }


@dataclass
class Row:
    """Each side is a run and one of its figures, as in "million.bytes_each", or else a limit."""

    work: str
    ours: str
    peer: str
    theirs: str | float
    unit: str
    least: float | None = None
    most: float | None = None


ROWS = [
    Row("cep: allocations once warm", "core.allocations", "a limit", 0, ""),
    Row("cep: an endpoint among a million", "million.bytes_each", "a limit", 512, "B"),
    Row("cep: a cycle among a million", "million", "among a thousand", "thousand", "ns", most=3),
    Row("rdmacm: writes of two threads", "two threads", "one thread", "one thread", "/s", 1.8),
    Row("roce: connects, one at a time", "connect", "TCP", "tcp", "/s", least=1),
    Row("roce: the same, one core busy", "busy", "TCP, likewise", "busy tcp", "/s", least=1),
    Row("roce: the same, with `busy_poll`", "polling", "TCP", "tcp", "/s", least=1.5),
    Row("No protocol: five datagrams", "datagrams", "TCP", "tcp", "/s"),
    Row("roce: timed from outside", "outside", "`ndcm bench`", "connect", "/s", 0.8, 1.25),
    Row("roce: connects, 64 at a time", "64", "TCP, one at a time", "tcp", "/s", least=5),
    Row("roce: 100,000 open, time of each", "100,000.ns", "10,000", "10,000.ns", "ns", most=1.25),
    Row("roce: memory of each", "100,000.bytes_each", "10,000", "10,000.bytes_each", "B", most=1.1),
    Row("roce: descriptors", "100,000.descriptors", "10,000", "10,000.descriptors", "", most=1),
    Row("roce: threads", "100,000.threads", "10,000", "10,000.threads", "", most=1),
    Row("roce: an idle connection, worst of four bursts", "bursts", "a limit", 12 * 1024, "B"),
    Row("roce: silent 64-byte send, one way", "latency", "UCX on TCP", "tag_lat", "us", most=0.8),
    Row("roce: 1 MiB writes", "write", "UCX on TCP", "tag_bw", "GB/s", least=0.5),
    Row("roce: 1 MiB writes", "write", "UDP with CRC", "stream", "GB/s", least=0.8),
    Row("roce: 1 MiB reads", "read", "UCX on TCP", "tag_bw", "GB/s", least=0.35),
    Row("roce: 1 MiB reads", "read", "UDP with CRC", "stream", "GB/s", least=0.8),
    Row("roce: the same send by ND", "nd", "ndi", "latency", "us", most=1.1),
    Row("guest: each of 1,000 connects", "guest connect.ns", "cmtime", "cmtime.ns", "ns",
        most=1.05),
    Row("guest: with default QPs", "guest deep.ns", "cmtime", "cmtime.ns", "ns"),
    Row("guest: post and poll", "guest latency", "ib_send_lat", "ib_send_lat", "us", most=1.1),
]


def take_turns(group: dict[str, Run], rounds: int, results: Results) -> None:
    for number in range(1, rounds + 1):
        for name, run in group.items():
            figures = run()
            results[name].append(figures)
            print(f"{number}/{rounds} {name}: {next(iter(figures.values())):.6g}", file=sys.stderr)


def series(results: Results, side: str) -> list[float]:
    run, _, figure = side.partition(".")
    if figure == "ns":  # Of a rate.
        return [1e9 / figures["value"] for figures in results[run]]
    return [figures[figure or "value"] for figures in results[run]]


def short(number: float, unit: str) -> str:
    if unit == "ns":
        number, unit = (number / 1e6, "ms") if number >= 1e6 else (number / 1e3, "us")
    digits = f"{number:,.0f}" if number >= 100 else f"{number:.3g}"
    return digits + (unit if unit.startswith("/") else f" {unit}").rstrip()


def report(results: Results) -> list[Bar]:
    bars = []
    print("| Work | ndcm | Beside | Its figure | Ratio | By round | Target | Holds |")
    print("|---" * 8 + "|")
    for row in ROWS:
        if not (own := series(results, row.ours)):
            continue
        figure = median(own)
        if isinstance(row.theirs, str):
            other = series(results, row.theirs)
            ratio, each = figure / median(other), sorted(a / b for a, b in zip(own, other))
            holds = (row.least or 0) <= ratio <= (row.most or ratio)
            bounds = (("≥", row.least), ("≤", row.most))
            target = ", ".join(f"{sign} {bound:g}" for sign, bound in bounds if bound)
            cells = [short(median(other), row.unit), f"{ratio:#.3g}"]
            cells += [f"{each[0]:.2g} to {each[-1]:.2g}", target]
            if row.unit and target:
                title = f"{row.work.replace('`', '')}, beside {row.peer.replace('`', '')}"
                bars.append(Bar(title, ratio, each, row.least, row.most, holds))
        else:
            holds = figure <= row.theirs
            cells = ["", "", "", f"≤ {row.theirs:,}"]
        verdict = "" if not cells[-1] else "yes" if holds else "**no**"
        line = [row.work, short(figure, row.unit), row.peer, *cells, verdict]
        print("| " + " | ".join(line) + " |")
    return bars


def main() -> None:
    groups = on_host()
    names = ["counts", *groups, "guest"]
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="default: all")
    parser.add_argument("--rounds", type=int, default=7, help="default: 7, and 3 for the slow ones")
    parser.add_argument(
        "--plots", type=Path, default=Path("build"), metavar="FOLDER", help="default: build"
    )
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")

    results: Results = defaultdict(list)
    few = min(arguments.rounds, 3)
    for name in arguments.only:
        if name in groups:
            take_turns(groups[name], few if name == "scale" else arguments.rounds, results)
        elif name == "guest":
            with runs.in_guest() as guest:
                take_turns(in_guest(guest), few, results)

    if "counts" in arguments.only:
        counts.report()
        print()
    bars = report(results)
    arguments.plots.mkdir(parents=True, exist_ok=True)
    rates, times = [bar for bar in bars if bar.least], [bar for bar in bars if not bar.least]
    draw(rates, "Rates: more is better", arguments.plots / "rates.svg")
    draw(times, "Times and sizes: less is better", arguments.plots / "times.svg")


if __name__ == "__main__":
    main()
