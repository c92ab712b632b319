"""The examples run, and the code in the docs is theirs."""

import re
from pathlib import Path

import pytest

from harness.ndcm import NDCM

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def start_server(host, name):
    """Returns once it listens, with its address."""
    server = host.start(NDCM.with_name(f"example_{name}"), "127.0.0.1:0")
    server.expect_text("\n")
    return server, server.stdout.split()[-1]


def test_client_and_server(host):
    server, address = start_server(host, "server")
    client = host.start(NDCM.with_name("example_client"), address)
    assert client.wait() == 0, client
    assert client.stdout == '"welcome", init_depth 4, resp_res 2\n'
    server.expect_text("has left")


def test_client_names_the_cause(host, closed_port):
    client = host.start(NDCM.with_name("example_client"), f"127.0.0.1:{closed_port}")
    assert client.wait() == 1
    assert "nobody listens on that port" in client.stderr


def squeezed(code):
    return " ".join(code.split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_docs_quote_compiled_code_and_link_to_files(page):
    sources = [squeezed(path.read_text()) for path in (ROOT / "examples").glob("*.?pp")]
    text = page.read_text()
    for block in re.findall(r"```cpp\n(.*?)```", text, re.DOTALL):
        assert any(squeezed(block) in source for source in sources), block
    for target in re.findall(r"\]\(([^):#]+)[)#]", text):
        assert (page.parent / target).exists(), target
