"""The examples run, and the code in the docs is theirs."""

import re
from pathlib import Path

import pytest

from harness.ndcm import Ndcm, output

LOOPBACK = "127.0.0.1"
ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
PAGES += sorted((ROOT / "examples").rglob("*.md"))


def test_client_and_server(ndcm):
    server, port = ndcm.example_server("server", LOOPBACK)
    client = ndcm.example("client", LOOPBACK, port)
    assert client.wait() == 0, client
    assert client.stdout == '"welcome", init_depth 4, resp_res 2\n'
    server.expect_text("has left")


def test_client_names_the_cause(ndcm, closed_port):
    client = ndcm.example("client", LOOPBACK, closed_port)
    assert client.wait() == 1
    assert "nobody listens on that port" in client.stderr


def test_the_echo_server_answers_one_client_after_another(ndcm):
    _, port = ndcm.example_server("echo_server", LOOPBACK)
    for _ in range(2):
        assert output(ndcm.example("echo_client", LOOPBACK, port)) == '"is anyone there?"\n'


def test_the_nd_client(ndcm):
    _, port = ndcm.example_server("echo_server", LOOPBACK)
    printed = output(ndcm.example("nd_client", LOOPBACK, port))
    assert printed == "read limits 2 in, 4 out; the message came back\n"


def test_the_nd_client_in_c(ndcm, closed_port):
    _, port = ndcm.example_server("echo_server", LOOPBACK)
    assert output(ndcm.example("nd_c_client", LOOPBACK, port)) == "the message came back\n"
    refused = ndcm.example("nd_c_client", LOOPBACK, closed_port)
    assert refused.wait() == 1
    assert refused.stdout.startswith("Connect failed with c0000236. The peer refused")


def test_the_polling_server(ndcm):
    server, port = ndcm.example_server("polling_server", LOOPBACK)
    assert output(ndcm.example("echo_client", LOOPBACK, port)) == '"is anyone there?"\n'
    assert server.wait() == 0, server


def test_the_core_on_a_transport_of_its_own(ndcm):
    lines = output(ndcm.example("own_transport", LOOPBACK)).splitlines()
    assert 'client: "welcome", init_depth 4, resp_res 2' in lines
    assert 'server: "hello", init_depth 2, resp_res 4' in lines
    assert sum(line.endswith("QP -> ERROR") for line in lines) == 2


def test_remote_read(ndcm):
    assert output(ndcm.example("remote_read", LOOPBACK)) == "read without the server's help\n"


def test_adapter_events(containers):
    watcher = Ndcm(containers[0]).example("adapter_events", "198.51.100.1")
    watcher.expect_text("watching eth0")
    containers[0].shell("ip link set eth0 down")
    watcher.expect_text("the interface of 198.51.100.1 is down")


def squeezed(code):
    return " ".join(code.split())


@pytest.mark.parametrize("page", PAGES, ids=[page.name for page in PAGES])
def test_docs_quote_compiled_code_and_link_to_files(page):
    sources = [squeezed(path.read_text()) for path in (ROOT / "examples").rglob("*.[ch]*")]
    text = page.read_text()
    for block in re.findall(r"```c(?:pp)?\n(.*?)```", text, re.DOTALL):
        assert any(squeezed(block) in source for source in sources), block
    prose = re.sub(r"```.*?```", "", text, flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
