"""The shared libraries as users get them. scripts/package --test runs this."""

import json
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.building import EXAMPLES, ROOT, build_consumer, build_example, install_and_move, run
from harness.ndcm import BIN, NDCM, Ndcm, endpoint, output

BUILD = BIN.parent
LAYERS = ["cep", "cep_testing", "ndi", "ioctl", "compat"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install_and_move(tmp_path_factory.mktemp("install"))


@pytest.fixture(scope="module")
def deb():
    (path,) = BUILD.glob("ndcm_*.deb")
    return path


def check_connects(host, build):
    """`ndcm listen` does not echo, so the ND client gets only as far as its message."""
    listener, port = Ndcm(host).listen("127.0.0.1", "--pdata", "welcome")
    assert "welcome" in output(host.start(build / "app", endpoint("127.0.0.1", port)))
    listener.expect("disconnected")
    host.start(build / "legacy", endpoint("127.0.0.1", port))
    assert listener.expect("established")["pdata"].startswith(b"hello".hex())
    assert 'client: "welcome"' in output(host.start(build / "core"))


def test_a_moved_prefix(host, prefix, tmp_path):
    check_connects(host, build_consumer(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}"))
    assert "QP in RTS" in output(host.start(prefix / "bin" / "ndcm", "demo"))
    assert "ndcm0" in output(host.start(prefix / "bin" / "ndcm", "run", "--", "ibv_devices"))


def test_the_installed_kv_example_builds_alone_and_passes_its_tests(prefix, tmp_path):
    source = prefix / "share/doc/ndcm/examples/kv"
    run("cmake", "-S", source, "-B", tmp_path, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path, "--parallel", str(os.cpu_count()))
    assert "0 tests failed out of 2" in run("ctest", "--test-dir", tmp_path, "--output-on-failure")


def test_the_deb_holds_that_prefix_and_names_what_it_needs(prefix, deb, tmp_path):
    run("dpkg-deb", "--extract", deb, tmp_path)
    tops = (prefix, tmp_path / "usr")
    trees = [{path.relative_to(top) for path in top.rglob("*")} for top in tops]
    assert trees[0] == trees[1]
    needs = {need.split()[0] for need in run("dpkg-deb", "--field", deb, "Depends").split(", ")}
    assert needs >= {"librdmacm1", "libibverbs1", "libisal2", "libfmt9"}
    assert "libboost1.81-dev" in run("dpkg-deb", "--field", deb, "Recommends")


def test_the_debs_program_finds_its_verbs_library(host, deb, tmp_path):
    run("dpkg-deb", "--extract", deb, tmp_path)
    script = "echo $LD_PRELOAD; ibv_devices"
    text = output(host.start(tmp_path / "usr/bin/ndcm", "run", "--", "sh", "-c", script))
    assert str(tmp_path / "usr/lib") in text and "ndcm0" in text


def test_the_deb_has_completion_where_debians_shells_look(deb):
    files = run("dpkg-deb", "--contents", deb).split()
    assert "./usr/share/bash-completion/completions/ndcm" in files
    assert "./usr/share/zsh/vendor-completions/_ndcm" in files
    assert "./usr/share/fish/vendor_completions.d/ndcm.fish" in files


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """A repository of the checkout as it is now."""
    origin = tmp_path_factory.mktemp("git") / "origin"
    shutil.copytree(ROOT, origin, ignore=shutil.ignore_patterns(".git", "build"))
    git = ["git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "ndcm"]):
        run(*git, *step)
    return f"file://{origin}"


@pytest.fixture
def shared_objects(monkeypatch, tmp_path):
    """Through ccache, two parents that fetch ndcm with the same options compile it once."""
    monkeypatch.setenv("CMAKE_CXX_COMPILER_LAUNCHER", "ccache")
    monkeypatch.setenv("CCACHE_BASEDIR", str(tmp_path))


def test_fetch_content_without_rdma_core(host, origin, shared_objects, tmp_path):
    """It is also the one build in CI that compiles each source alone."""
    build = build_consumer(tmp_path, f"-DNDCM_URL={origin}", "-DNDCM_WITH_RDMACM=OFF")
    check_connects(host, build)
    assert "rdma" not in run("ldd", build / "app")
    refused = host.start(build / "app", "127.0.0.1:7471", env={"NDCM_FABRIC": "rdmacm"})
    assert refused.wait() == 1 and "-DNDCM_WITH_RDMACM=ON" in refused.stderr

    # The parent gets no flag, test, program or install rule.
    units = json.loads((build / "compile_commands.json").read_text())
    for unit in (unit for unit in units if "_deps" not in unit["file"]):
        assert not re.findall(r" -[WOf]\S*", unit["command"]), unit
    assert not [unit for unit in units if re.search("ndcm-src/(tests|cli|bench)", unit["file"])]
    run("cmake", "--install", build, "--prefix", tmp_path / "nothing")
    assert not (tmp_path / "nothing").exists()


@pytest.mark.parametrize("component", ["cep", "ioctl", "compat"])
def test_a_component_that_needs_no_boost(prefix, tmp_path, component):
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_DISABLE_FIND_PACKAGE_Boost=ON"]
    find = f"find_package(ndcm REQUIRED COMPONENTS {component})"
    build_example(tmp_path, find, component, *options)


def test_an_unknown_component(prefix, tmp_path):
    find = "find_package(ndcm REQUIRED COMPONENTS sockets)"
    with pytest.raises(AssertionError, match="no component sockets"):
        build_example(tmp_path, find, "cep", f"-DCMAKE_PREFIX_PATH={prefix}")


def test_a_parent_that_hides_its_symbols(tmp_path):
    options = ["-DCMAKE_CXX_VISIBILITY_PRESET=hidden", "-DBUILD_SHARED_LIBS=1", "-DNDCM_CEP_ONLY=1"]
    build_example(tmp_path, f"add_subdirectory({ROOT} ndcm)", "cep", *options)


def test_a_parent_in_c_alone(origin, shared_objects, tmp_path):
    fetch = (
        f"include(FetchContent)\nFetchContent_Declare(ndcm GIT_REPOSITORY {origin} GIT_TAG main)\n"
        "FetchContent_MakeAvailable(ndcm)"
    )
    build_example(tmp_path, fetch, "compat", "-DNDCM_WITH_RDMACM=OFF")


def test_pkg_config(host, prefix, tmp_path):
    folder = next(prefix.rglob("pkgconfig"))
    flags = run("pkg-config", "--cflags", "--libs", "ndcm-ndi", PKG_CONFIG_PATH=str(folder)).split()
    run("g++", "-std=c++20", EXAMPLES / "remote_read.cpp", *flags, "-o", tmp_path / "app")
    app = host.start(tmp_path / "app", "127.0.0.1:0", env={"LD_LIBRARY_PATH": str(folder.parent)})
    assert output(app) == "read without the server's help\n"


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
def test_each_header_compiles_alone(prefix, compiler):
    """Those of compat have a test of their own, in tests/compat/win32."""
    top = prefix / "include" / "ndcm"
    headers = [*top.rglob("*.hpp"), *top.glob("cep/*.h"), *top.glob("uapi/*.h")]
    assert headers and not [path for path in headers if "detail" in path.parts]
    flags = ["-std=c++20", "-fsyntax-only", "-Wall", "-Wextra", "-Werror", f"-I{top}", "-xc++"]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda path: run(compiler, *flags, "-include", path, os.devnull), headers))


def symbols(kinds, *arguments):
    lines = run("nm", "--defined-only", "--demangle", *arguments).splitlines()
    found = (re.fullmatch(rf"[0-9a-f]+ [{kinds}] (.*)", line) for line in lines)
    return {match[1] for match in found if match}


def exported(layer):
    """Ours, and not a compiler's choice of what to inline."""
    return symbols("T", "--dynamic", next(BUILD.glob(f"*/libndcm_{layer}.so")))


@pytest.mark.parametrize("layer", LAYERS)
def test_exported_symbols_are_as_recorded(layer):
    record = Path(__file__).with_name("symbols") / f"{layer}.txt"
    recorded, now = set(record.read_text().splitlines()), exported(layer)
    if os.environ.get("NDCM_RECORD"):
        # A C or COM symbol stays for ever. A C++ one may go, with a new SONAME.
        recorded = recorded | now if layer in ("ioctl", "compat") else now
        record.write_text("".join(f"{symbol}\n" for symbol in sorted(recorded)))
    assert not recorded - now, "a released symbol has gone"
    assert not now - recorded, "a new one is a promise: if you mean it, run with NDCM_RECORD=1"


@pytest.mark.parametrize("layer", LAYERS)
def test_what_is_public_is_exported_and_nothing_else(layer):
    library = next(BUILD.glob(f"*/libndcm_{layer}.so"))
    assert f"soname: [libndcm_{layer}.so.1]" in run("readelf", "--dynamic", library)

    inner = r"(.*thunk to )?ndcm::(ioctl|compat|\w+::({}))::".format(
        "detail|testing::detail|base|os|rc|verbs|cm|roce|rdmacm")
    private = r"ndcm::cep::EndpointState::(?!handle|EndpointState)"
    targets = "*ndi*" if layer == "ndi" else f"ndcm_{layer}"  # Its modules are ndi_os, and so on.
    written = symbols("T", *BUILD.glob(f"*/CMakeFiles/{targets}.dir/**/*.o"))
    assert exported(layer) == {name for name in written if not re.match(f"{inner}|{private}", name)}
    mangled = run("nm", "--defined-only", "--dynamic", "--just-symbols", library).split()
    modules = "6detail|7testing6detail|4base|2os|2rc|5verbs|2cm|4roce|6rdmacm"
    hidden = rf"_ZN?K?(St|3fmt|4ndcm(5ioctl|6compat|3(cep|ndi)({modules})))"
    assert not [name for name in mangled if re.match(hidden, name)]


def test_the_man_page_has_every_flag(prefix):
    page = subprocess.run(
        ["man", "--warnings", "--local-file", prefix / "share/man/man1/ndcm.1"],
        env={**os.environ, "MANWIDTH": "200", "LC_ALL": "C"}, capture_output=True, text=True
    )
    assert page.stderr == ""
    benches = [f"bench {name}" for name in ("core", "connect", "latency", "bandwidth")]
    for command in ["demo", "info", "listen", "connect", "ping", "explain", "run", *benches]:
        for flag in re.findall(r"--[a-z-]+", run(NDCM, *command.split(), "--help")):
            assert flag in page.stdout, command
