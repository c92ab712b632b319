"""Counts instructions and allocations with callgrind, and fails if one is 20% off its record."""

import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

WORK = Path(__file__).parents[1] / "build" / "release" / "bin" / "bench_work"
SLACK = 1.2
ALLOCATORS = ("malloc", "calloc", "realloc")  # The C library's aligned calls end in malloc too.
NOT_NDCM = ("null_device::", "std::_Function_handler<void (), ndcm::bench::write")


@dataclass
class Count:
    instructions: float = 0
    allocations: float = 0


@dataclass
class Work:
    title: str
    name: str  # As bench_work has it.
    steps: int
    recorded: Count
    target: Count


WORKS = [
    Work("rdmacm: post and poll a write", "write", 1600, Count(460), Count(350)),
    Work("rdmacm: each request of a list of 16", "lists", 1600, Count(220), Count(150)),
    Work("rdmacm: post and poll, in C", "write-c", 1600, Count(750), Count(430)),
    Work("rdmacm: post and poll, by ND", "write-nd", 1600, Count(840), Count(430)),
    Work("roce: connect and disconnect", "connect", 200, Count(66_000, 20), Count(45_000, 20)),
    Work("cep: a cycle", "cep", 2048, Count(7900), Count(8000)),
]


def read_profile(path: Path) -> Count:
    """The sums of a callgrind file that is not compressed."""
    total, function, callee, is_call = Count(), "", "", False
    for line in path.read_text().splitlines():
        key, _, value = line.partition("=")
        if key == "fn":
            function = value
        elif key == "cfn":
            callee = value
        elif key == "calls":
            is_call = True
            total.allocations += int(value.split()[0]) if callee in ALLOCATORS else 0
        elif line[:1].isdigit():
            # The line after "calls" has the callee's cost, which comes again under its own name.
            if not is_call and not function.startswith(NOT_NDCM):
                total.instructions += int(line.split()[1])
            is_call = False
    return total


def count(work: Work) -> Count:
    """For one step."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["valgrind", "--quiet", "--tool=callgrind", f"--callgrind-out-file={folder}/out"]
        command += ["--zero-before=run_counted", "--dump-after=run_counted"]
        command += ["--compress-strings=no", "--compress-pos=no", str(WORK), work.name]
        # The environment could change the work.
        subprocess.run([*command, str(work.steps)], check=True, env={"PATH": "/usr/bin:/bin"})
        total = read_profile(Path(folder, "out.1"))
    return Count(round(total.instructions / work.steps), round(total.allocations / work.steps))


def report() -> bool:
    """Prints the table. False if a count is more than the slack away from its record."""
    print("| Work | Instructions | Target | Holds | Allocations | Target | Holds |")
    print("|---" * 7 + "|")
    changes = []
    for work in WORKS:
        found, cells = count(work), [work.title]
        for figure in ("instructions", "allocations"):
            counts = found, work.recorded, work.target
            now, recorded, target = (getattr(count, figure) for count in counts)
            cells += [f"{now:,}", f"≤ {target:,}", "yes" if now <= target else "**no**"]
            if not recorded / SLACK <= now <= recorded * SLACK:
                changes.append(f"{work.title}: {now:,} {figure}, where {recorded:,} are recorded")
        print("| " + " | ".join(cells) + " |")
    for change in changes:
        print(change, file=sys.stderr)
    if changes:
        print("If that is meant, change bench/counts.py and docs/performance.md.", file=sys.stderr)
    return not changes


if __name__ == "__main__":
    sys.exit(0 if report() else 1)
