"""The examples, built with nothing but pkg-config, from a prefix that was moved."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from harness.ndcm import BIN, endpoint, output

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(*command, **settings):
    done = subprocess.run(command, env={**os.environ, **settings}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def configured(name):
    cache = (BIN.parent / "CMakeCache.txt").read_text()
    return re.search(rf"^{name}:\w+=(.*)", cache, re.MULTILINE)[1]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BIN.parent, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.mark.parametrize(
    "package, language, source, says",
    [
        ("ndcm-compat", "CXX", "nd_client.cpp", "came back"),
        ("ndcm-ioctl", "C", "c_client.c", "anyone there"),
    ],
)
def test_pkg_config_is_enough(ndcm, prefix, package, language, source, says):
    path = str(next(prefix.rglob("pkgconfig")))
    flags = run("pkg-config", "--cflags", "--libs", package, PKG_CONFIG_PATH=path).split()
    sanitizers = re.findall(r"-fsanitize=\S+", configured("CMAKE_CXX_FLAGS"))
    if sanitizers and language == "C" and "clang" in configured("CMAKE_C_COMPILER"):
        sanitizers.append("-fsanitize-link-c++-runtime")
    compiler, program = configured(f"CMAKE_{language}_COMPILER"), prefix / package
    run(compiler, EXAMPLES / source, *flags, *sanitizers, "-o", program)

    _, port = ndcm.example_server("echo_server", "127.0.0.1")
    assert says in output(ndcm.machine.start(program, endpoint("127.0.0.1", port)))
