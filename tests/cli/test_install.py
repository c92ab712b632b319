"""The archives, from a prefix that was moved. tests/package has the shared libraries."""

import re

import pytest

from harness.building import EXAMPLES, ROOT, build_consumer, configured, install_and_move, run
from harness.ndcm import endpoint, output


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install_and_move(tmp_path_factory.mktemp("install"))


def test_find_package_is_enough(ndcm, prefix, tmp_path):
    names = ("CMAKE_CXX_COMPILER", "CMAKE_CXX_FLAGS")
    like_ours = [f"-D{name}={configured(name)}" for name in names]
    build = build_consumer(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", *like_ours)
    _, port = ndcm.example_server("server", "127.0.0.1")
    assert "welcome" in output(ndcm.machine.start(build / "app", endpoint("127.0.0.1", port)))


@pytest.mark.parametrize(
    "package, language, source, says",
    [
        ("ndcm-compat", "CXX", "nd_client.cpp", "came back"),
        ("ndcm-compat", "C", "nd_c_client.c", "came back"),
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


def test_no_warning_is_an_error_in_a_users_build(tmp_path):
    run("cmake", "-S", ROOT, "-B", tmp_path, "-GNinja", "-DCMAKE_EXPORT_COMPILE_COMMANDS=1")
    commands = (tmp_path / "compile_commands.json").read_text()
    assert "-Wall" in commands and "-Werror" not in commands
