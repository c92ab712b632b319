"""What the scripts install, seen through stand-ins for apt and dpkg-query."""

import re
import shutil

import pytest

from harness.building import ROOT

# Each reads lines of "PACKAGE VERSION" from a file beside it.
STAND_INS = {
    "dpkg-query": 'for p; do awk -v p="$p" \'$1 == p {print "installed", $0}\' installed; done',
    "apt-cache": 'for p; do awk -v p="$p" \'$1==p {print p ":\\n  Candidate:", $2}\' offered; done',
    "apt-get": 'case "$*" in *--yes*) echo "$*" >>calls ;; esac',
    "sudo": 'exec "$@"',
}

DEBIAN_12 = {"g++": "4:12.2.0-3", "libboost-dev": "1.74.0.3", "libboost1.81-dev": "1.81.0-5"}
DEBIAN_13 = {"g++": "4:14.2.0-1", "libboost-dev": "1.83.0.2", "libboost1.88-dev": "1.88.0-1"}
UBUNTU_22 = {"g++": "4:11.2.0-1ubuntu1", "libboost-dev": "1.74.0.3ubuntu7"}


@pytest.fixture
def install(host, tmp_path):
    """Asks for g++ and Boost. Gives the process, and the packages that apt was told to install."""
    if not shutil.which("dpkg"):
        pytest.skip("comparing versions needs the program 'dpkg'")
    for name, body in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\ncd {tmp_path}\n{body}\n")
        (tmp_path / name).chmod(0o755)

    def run(offered, installed):
        for name, versions in (("offered", offered), ("installed", installed), ("calls", {})):
            (tmp_path / name).write_text("".join(f"{p} {v}\n" for p, v in versions.items()))
        script = 'PATH=$1:$PATH; source "$2"; install_missing g++ libboost-dev'
        arguments = ("bash", tmp_path, ROOT / "scripts/packages.sh")
        (process := host.start("bash", "-euo", "pipefail", "-c", script, *arguments)).wait()
        return process, re.findall(r"g\+\+|libboost\S+", (tmp_path / "calls").read_text())

    return run


@pytest.mark.parametrize(
    "offered, installed, wanted",
    [
        (DEBIAN_12, {}, ["g++", "libboost1.81-dev"]),
        (DEBIAN_12, {"g++": "4:12.2.0-3", "libboost-dev": "1.74.0.3"}, ["libboost1.81-dev"]),
        (DEBIAN_13, {}, ["g++", "libboost-dev"]),
        (DEBIAN_13, {"g++": "4:14.2.0-1", "libboost1.88-dev": "1.88.0-1"}, []),
    ],
)
def test_only_what_is_missing_or_too_old_is_installed(install, offered, installed, wanted):
    process, packages = install(offered, installed)
    assert process.status == 0
    assert packages == wanted


def test_packages_that_are_too_old_are_named_and_nothing_is_installed(install):
    process, packages = install(UBUNTU_22, {})
    assert "g++ 12 or later: apt offers 4:11.2.0" in process.stderr
    assert "libboost-dev 1.81 or later: apt offers 1.74" in process.stderr
    assert packages == []
