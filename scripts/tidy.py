"""usage: tidy.py BUILD_DIR

Runs clang-tidy on every file that the build compiles, in the build's own batches and in parallel.
A clean result is remembered under a digest of all that went into it, so a batch is linted again
only when that changes.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# Before version 22 it also matches in the system's headers, which takes most of its time.
TIDY = "clang-tidy-22"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ndcm" / "tidy"


@dataclass
class Unit:
    file: str
    directory: str
    command: list[str]


def read_unit(entry: dict[str, str]) -> Unit:
    """A batch becomes its last file, whose folder has the checks, with the others included."""
    file, words = entry["file"], shlex.split(entry["command"])
    flags = words[: words.index("-o")]
    if "/Unity/" in file:
        *others, file = re.findall(r'#include "(.*)"', Path(file).read_text())
        flags += [word for other in others for word in ("-include", other)]
    return Unit(file, entry["directory"], flags)


def read_units(build: Path) -> list[Unit]:
    """The largest first, so that none is left to run alone."""
    units = map(read_unit, json.loads((build / "compile_commands.json").read_text()))
    return sorted(units, key=lambda unit: -unit.command.count("-include"))


@functools.cache
def file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def inputs_of(unit: Unit) -> list[Path]:
    """The file and all that it includes, as the compiler reports them."""
    rule = subprocess.check_output([*unit.command, "-M", unit.file], cwd=unit.directory, text=True)
    _target, *inputs = shlex.split(rule.replace("\\\n", " "))
    return [Path(unit.directory, name) for name in inputs]


def digest(unit: Unit, version: str) -> str:
    config = subprocess.check_output([TIDY, "--dump-config", unit.file, "--"], text=True)
    parts = [version, config, *unit.command, *map(file_digest, inputs_of(unit))]
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def is_clean(unit: Unit, version: str) -> bool:
    try:
        stamp = CACHE / digest(unit, version)
    except subprocess.CalledProcessError:
        return False  # The tool has said why.
    if stamp.exists():
        return True

    command = [TIDY, "--quiet", unit.file, "--", *unit.command[1:]]
    done = subprocess.run(command, cwd=unit.directory, capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
        return False
    print(os.path.relpath(unit.file), flush=True)
    stamp.touch()
    return True


def main(build: Path) -> int:
    CACHE.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([TIDY, "--version"], text=True)
    units = read_units(build)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = sum(pool.map(lambda unit: is_clean(unit, version), units))
    print(f"{clean} of {len(units)} batches are clean")
    return 0 if units and clean == len(units) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
