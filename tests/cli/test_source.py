"""`--source` on `ping` and `info`, where it means what it does on `connect`."""

import pytest

from harness.ndcm import NDCM, Ndcm, failure, output, pinged

LOOPBACK, SOURCE = "127.0.0.1", "127.0.0.7"


@pytest.fixture
def alone(new_namespace):
    return Ndcm(new_namespace())


def adapters(process):
    output(process)
    return [event for event in process.events() if "address" in event]


@pytest.mark.parametrize("source, seen", [(SOURCE, f"{SOURCE}:"), (f"{SOURCE}:7000",) * 2])
def test_a_ping_leaves_from_it(alone, source, seen):
    server, port = alone.answer_pings(LOOPBACK)
    assert pinged(alone.ping(LOOPBACK, port, "--source", source)) == (10, 64)
    assert server.expect("request")["peer"].startswith(seen)


def test_a_ping_server_has_none(alone):
    server = alone.start("ping", "--listen", f"{LOOPBACK}:0", "--source", SOURCE)
    assert server.wait() == 2
    assert "--listen excludes --source" in server.stderr


def test_info_shows_its_adapter_alone(alone):
    (adapter,) = adapters(alone.start("info", "--source", SOURCE))
    assert adapter["address"] == SOURCE and "peer" not in adapter


def test_info_shows_the_path_from_it(containers):
    here, peer, other = containers[0], "198.51.100.2", "198.51.100.3"
    here.shell(f"""ip address add {other}/24 dev eth0
                   ip rule add from {other} table 7
                   ip route add 198.51.100.0/24 dev eth0 mtu 700 table 7""")

    def path(*options):
        (adapter,) = adapters(Ndcm(here).start("info", peer, *options))
        return adapter["address"], adapter["peer"], adapter["path_mtu"]

    assert path("--source", other) == (other, peer, 512)
    assert path("--source", "0.0.0.0") == path() == ("198.51.100.1", peer, 1024)


def test_info_takes_the_addresses_of_a_name_that_are_of_its_family(alone, tmp_path):
    (hosts := tmp_path / "hosts").write_text(f"::1 both\n{LOOPBACK} both\n")
    script = f'mount --bind {hosts} /etc/hosts && exec "$@"'
    for source, peer in ((SOURCE, LOOPBACK), ("::1", "::1")):
        info = (NDCM, "info", "both", "--source", source, "--fabric", "roce", "--json")
        process = alone.machine.start("unshare", "--mount", "sh", "-c", script, "sh", *info)
        assert [adapter["peer"].strip("[]") for adapter in adapters(process)] == [peer]


@pytest.mark.parametrize("command, status", [("connect", 1), ("ping", 1), ("info", 2)])
def test_a_wrong_source_is_named(alone, command, status):
    foreign = alone.start(command, f"{LOOPBACK}:7471", "--source", "192.0.2.1")
    assert "192.0.2.1 is not" in failure(foreign)["message"]

    mixed = alone.start(command, f"{LOOPBACK}:7471", "--source", "::1")
    assert "one is IPv4 and the other IPv6" in mixed.expect("error")["message"]
    assert mixed.wait() == status
