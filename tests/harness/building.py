"""Building a user's program, outside the checkout."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from harness.ndcm import BIN

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"


def run(*command: str | Path, **settings: str) -> str:
    """What it prints. It must succeed."""
    done = subprocess.run(command, env={**os.environ, **settings}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def configured(name: str) -> str:
    """A setting of the build under test."""
    found = re.search(rf"^{name}:\w+=(.*)", (BIN.parent / "CMakeCache.txt").read_text(), re.M)
    assert found, name
    return found[1]


def install_and_move(folder: Path) -> Path:
    run("cmake", "--install", BIN.parent, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def build_consumer(folder: Path, *options: str) -> Path:
    """Builds three of the examples as a project of their own, and gives its build folder."""
    shutil.copy(ROOT / "tests" / "package" / "consumer" / "CMakeLists.txt", folder)
    for name in ("client.cpp", "nd_client.cpp", "own_transport.cpp"):
        shutil.copy(EXAMPLES / name, folder)
    build = folder / "build"
    where = [f"-S{folder}", f"-B{build}"]
    run("cmake", *where, "-GNinja", "-DCMAKE_EXPORT_COMPILE_COMMANDS=1", *options)
    run("cmake", "--build", build, "--parallel", str(os.cpu_count()))
    return build


def build_example(folder: Path, get_ndcm: str, target: str, *options: str) -> None:
    """A project of one program on `target`, in that program's language alone."""
    source = {"cep": "own_transport.cpp", "ioctl": "c_client.c", "compat": "nd_c_client.c"}[target]
    language = "C" if source.endswith(".c") else "CXX"
    (folder / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.25)\nproject(app {language})\n{get_ndcm}\n"
        f"add_executable(app {EXAMPLES / source})\ntarget_link_libraries(app ndcm::{target})\n"
    )
    run("cmake", "-S", folder, "-B", folder / "build", "-GNinja", *options)
    run("cmake", "--build", folder / "build", "--parallel", str(os.cpu_count()), "--target", "app")
