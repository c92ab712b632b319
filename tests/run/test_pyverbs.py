"""rdma-core's own tests, which Debian ships with python3-pyverbs."""

import gzip
import re
from pathlib import Path

import pytest

from harness.building import run as run_tool

FOLDER = Path("usr/share/doc/rdma-core/tests")
PASSES = Path(__file__).with_name("pyverbs_passes.txt")


@pytest.fixture
def suite(tmp_path):
    source = "/" / FOLDER
    if not (source / "run_tests.py").exists():  # Container images leave out /usr/share/doc.
        try:
            run_tool("env", "-C", tmp_path, "apt-get", "download", "python3-pyverbs")
        except AssertionError as error:
            pytest.skip(f"needs the tests in Debian's python3-pyverbs: {error}")
        run_tool("dpkg-deb", "--extract", *tmp_path.glob("*.deb"), tmp_path)
        source = tmp_path / FOLDER

    copy = tmp_path / "tests"
    copy.mkdir()
    for path in source.glob("*.py"):
        (copy / path.name).write_bytes(path.read_bytes())
    for path in source.glob("*.py.gz"):
        (copy / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    return copy / "run_tests.py"


def test_the_pinned_cases_pass(run, suite):
    """A case skips when a feature is missing, so the exit status alone would not tell."""
    cases = PASSES.read_text().split()
    tests = run.start(
        "/usr/bin/python3", "-B", suite, "--dev", "ndcm0", "-v", *cases, flags=["--require-grh"]
    )
    tests.patience = 300
    assert tests.wait() == 0, tests
    assert re.search(rf"^Ran {len(cases)} tests in .*\n\nOK$", tests.stderr, re.M), tests
