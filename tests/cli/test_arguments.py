"""Empty values, and what the program repeats of what the user typed."""

import re

import pytest

from harness.ndcm import NDCM, REQUEST, endpoint, failure, output, padded

LOOPBACK = "127.0.0.1"
HOSTILE = "x\x1b[2J\n\x7f\x9by"


def flags_with_values(host, command):
    flags = re.findall(r"^ +(--[\w-]+) [A-Za-z]", output(host.start(NDCM, *command, "-h")), re.M)
    assert {"--fabric", "--mtu"} <= set(flags)
    return flags


def test_an_empty_value_leaves_the_next_flag_alone(ndcm):
    server, port = ndcm.listen(LOOPBACK, "--pdata=")
    output(client := ndcm.connect(LOOPBACK, port, "--pdata", "first", "--PData=", "--quiet"))
    assert client.event_names() == ["result"]
    assert server.expect("request")["pdata"] == padded("", REQUEST)

    assert '""' in failure(ndcm.connect(LOOPBACK, port, "--pcap="))["message"]


@pytest.mark.parametrize("command", ["listen", "connect", "ping", "bench connect"])
def test_no_flag_takes_the_next_for_its_empty_value(host, command):
    words = command.split()
    for flag in flags_with_values(host, words):
        process = host.start(NDCM, *words, f"{flag}=", "--json", "--unknown")
        assert process.wait() == 2
        (error,) = process.events()
        assert "--json" not in error["message"]


@pytest.mark.parametrize("value", ["--pcap=", "--json", "a="])
def test_a_value_may_look_like_a_flag(ndcm, value):
    server, port = ndcm.listen(LOOPBACK)
    for words in (["--pdata", value], [f"--pdata={value}"]):
        text = output(ndcm.machine.start(NDCM, "connect", endpoint(LOOPBACK, port), *words))
        assert text.startswith("established")
        assert server.expect("request")["pdata"] == padded(value, REQUEST)


@pytest.mark.parametrize(
    "arguments",
    [
        "{}",
        "--{}",
        "info --{}",
        "info -{}",
        "info {}",
        "info 127.0.0.1 {}",
        "info --mtu {}",
        "demo --trace={}",
        "demo --faults {}",
        "demo --pcap /missing/{}",
        "listen {}:1",
        "listen [fe80::1%{}]:1",
        "connect 127.0.0.1:{}",
        "connect 127.0.0.1:1 --source {}",
        "ping {}",
        "bench core {}",
    ],
)
def test_what_the_user_typed_is_repeated_as_plain_text(new_namespace, arguments):
    process = new_namespace().start(NDCM, *(w.format(HOSTILE) for w in arguments.split()), "--json")
    assert process.wait() != 0
    messages = [event["message"] for event in process.events("error")]
    assert re.search(r"x\\x1b", messages[-1])
    assert re.fullmatch("[ -~]*", "".join(messages))
    assert re.fullmatch("[ -~\n]*", process.stdout + process.stderr)
