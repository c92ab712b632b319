"""Each target can include what docs/architecture.md says, and nothing else of the tree."""

import re
import subprocess

import pytest

from harness.building import ROOT, configured
from harness.ndcm import BIN

# One header of each part.
HEADERS = {
    "cep": "cep/endpoint.hpp",
    "cep/detail": "cep/detail/transitions.hpp",
    "base": "ndi/base/work.hpp",
    "os": "ndi/os/reactor.hpp",
    "rc": "ndi/rc/transport.hpp",
    "verbs": "ndi/verbs/qp.hpp",
    "cm": "ndi/cm/id.hpp",
    "roce": "ndi/roce/fabric.hpp",
    "rdmacm": "ndi/rdmacm/fabric.hpp",
    "testing": "ndi/testing/network.hpp",
    "handles": "ndi/connector.hpp",
    "ndi/detail": "ndi/detail/handles.hpp",
    "uapi": "uapi/device.h",
    "ioctl": "ioctl/device.hpp",
}
MODULES = "base os rc verbs cm roce rdmacm testing"
ALLOWED = {
    "ndcm_cep": "cep cep/detail",
    "ndi_base": "cep base",
    "ndi_os": "cep base os",
    "ndi_rc": "cep base rc",
    "ndi_verbs": "cep base os verbs",
    "ndi_cm": "cep base os verbs cm",
    "ndi_roce": "cep base os verbs cm rc roce",
    "ndi_rdmacm": "cep base os verbs cm rdmacm",
    "ndi_testing": "cep base os verbs cm rc roce testing",
    "ndcm_ndi": f"cep {MODULES} handles ndi/detail",
    "ndcm_ioctl": "cep handles uapi ioctl",
    "ndcm_compat": "uapi",
    "ndcm_verbs": "cep base os verbs cm rc roce",
    "ndcm_cli": "cep handles",
}


def sources(*left_out):
    """ndi's files, but for those in the folders that are left out."""
    return [path for path in (ROOT / "ndi").rglob("*.[ch]pp") if path.parent.name not in left_out]


def includes(path):
    return re.findall(r"^\s*#\s*include\s*(\S+)", path.read_text(), re.M)


@pytest.mark.parametrize("target", ALLOWED)
def test_a_wrong_include_does_not_build(target):
    lines = (BIN.parent / "include_paths.txt").read_text().splitlines()
    folders = dict(line.split("=", 1) for line in lines)[target].split(";")
    probe = "".join(
        f'#if __has_include(<{header}>)\n"{part}"\n#endif\n' for part, header in HEADERS.items()
    )
    command = [configured("CMAKE_CXX_COMPILER"), "-E", "-P", "-xc++", "-"]
    command += [f"-I{folder}" for folder in folders if folder]
    found = subprocess.run(command, input=probe, capture_output=True, text=True, check=True).stdout
    assert set(re.findall(r'"(.*)"', found)) == set(ALLOWED[target].split())


def test_no_include_gets_round_the_paths():
    for path in sources():
        assert [name for name in includes(path) if name[0] != "<" or ".." in name] == [], path


def test_only_os_and_rdmacm_include_a_system_header():
    # The standard library's headers have no suffix. Asio's sockets and timers count as the system.
    portable = re.compile(r"<(\w+|(cep|ndi|boost|fmt|catch2|gtest)/.*|isa-l/crc\.h)>")
    system = re.compile(r"<(thread|filesystem|ctime|csignal)>|asio/(ip|posix|local|\w*timer)")
    for path in sources("os", "rdmacm"):
        if path.name == "qp_attr.hpp":  # It is for the application's own calls of libibverbs.
            continue
        for name in includes(path):
            assert portable.fullmatch(name) and not system.search(name), f"{path}: {name}"


def test_only_os_reads_a_clock_or_draws_random_numbers():
    pattern = re.compile(r"(?<!os)::now\(|clock_gettime|gettimeofday|random_device|getrandom")
    assert pattern.search((ROOT / "ndi" / "os" / "system.cpp").read_text())
    assert [path for path in sources("os", "testing") if pattern.search(path.read_text())] == []


def test_only_os_and_rdmacm_go_round_the_machine():
    """In a simulation, these would reach the real system."""
    pattern = re.compile(
        r"os::(now|interfaces|mtu_of|is_running|has_ipv6|look_up|route_to|run_in_background)\(")
    assert pattern.search((ROOT / "ndi" / "rdmacm" / "context.cpp").read_text())
    assert [path for path in sources("os", "rdmacm") if pattern.search(path.read_text())] == []
