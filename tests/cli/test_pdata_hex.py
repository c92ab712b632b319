"""Binary private data: `--pdata-hex`, and how what arrives is shown."""

import pytest

from harness.ndcm import NDCM, REJECT, REPLY, REQUEST, endpoint, failure, output

LOOPBACK = "127.0.0.1"


def field(data, size):
    return data.ljust(size, b"\0").hex()


@pytest.mark.parametrize(
    "text",
    [
        "00dead00ff",
        "00DeAD00Ff",
        "0x00dead00ff",
        "0X00DEAD00FF",
        "00:de:ad:00:ff",
        "0x00 0xde 0xad 0x00 0xff",
        " 00de  ad00\r\n\tff\n",
    ],
)
def test_hex_as_people_write_it(ndcm, text):
    server, port = ndcm.listen(LOOPBACK)
    output(ndcm.connect(LOOPBACK, port, "--pdata-hex", text))
    assert server.expect("request")["pdata"] == field(b"\x00\xde\xad\x00\xff", REQUEST)


def test_an_empty_value_is_no_data(ndcm):
    server, port = ndcm.listen(LOOPBACK)
    output(ndcm.connect(LOOPBACK, port, "--pdata-hex", "ff", "--pdata-hex="))
    assert server.expect("request")["pdata"] == field(b"", REQUEST)


def test_every_byte_arrives_in_a_full_request_reply_and_reject(ndcm):
    request, reply = bytes(range(REQUEST)), bytes(range(256 - REPLY, 256))
    server, port = ndcm.listen(LOOPBACK, "--pdata-hex", reply.hex())
    client = ndcm.connect(LOOPBACK, port, "--pdata-hex", request.hex())
    assert server.expect("request")["pdata"] == request.hex()
    assert client.expect("established")["pdata"] == reply.hex()

    reject = bytes(range(REJECT))
    server, port = ndcm.listen(LOOPBACK, "--reject", "--pdata-hex", reject.hex())
    assert ndcm.connect(LOOPBACK, port).expect("rejected")["pdata"] == reject.hex()
    assert server.expect("rejected")["pdata"] == reject.hex()


def test_binary_data_is_printed_as_text(ndcm):
    _, port = ndcm.listen(LOOPBACK, "--pdata-hex", "00 1b 41 5c 22 00 ff")
    text = output(ndcm.machine.start(NDCM, "connect", endpoint(LOOPBACK, port)))
    assert r'private data "\x00\x1bA\\\"\x00\xff"' in text


@pytest.mark.parametrize("size", [REQUEST + 1, 300])
def test_the_limit_counts_bytes(ndcm, closed_port, size):
    client = ndcm.connect(LOOPBACK, closed_port, "--pdata-hex", "00" * size)
    assert f"{size} bytes" in failure(client)["message"]


@pytest.mark.parametrize("command", ["listen", "connect"])
@pytest.mark.parametrize(
    "arguments, says",
    [
        (["abc"], '--pdata-hex: "abc" has an odd number of hex digits'),
        (["00:a:b"], '"a" has an odd number of hex digits'),
        (["00 12g"], '"12g" has "g", which is not a hex digit'),
        (["+1"], 'has "+", which is not a hex digit'),
        (["0x0x00"], 'has "x", which is not a hex digit'),
        (["0\x1b"], r'has "\x1b", which is not a hex digit'),
        (["0x"], '"0x" has no hex digits'),
        (["00", "--pdata", "text"], "--pdata excludes --pdata-hex"),
    ],
)
def test_bad_hex_is_a_usage_error(ndcm, closed_port, command, arguments, says):
    process = ndcm.start(command, endpoint(LOOPBACK, closed_port), "--pdata-hex", *arguments)
    assert process.wait() == 2
    assert says in process.expect("error")["message"]
