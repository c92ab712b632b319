"""`ndcm run` itself: what the program inherits, and what cannot be run."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from harness.building import configured, install_and_move, run as run_tool
from harness.ndcm import NDCM, output
from harness.run import LIBRARY

LIST_DEVICES = """#include <infiniband/verbs.h>
#include <stdio.h>
int main(void)
{
    struct ibv_device** devices = ibv_get_device_list(NULL);
    puts(ibv_get_device_name(devices[0]));
    ibv_free_device_list(devices);
}"""


def compiled(folder, source, *options):
    (folder / "main.c").write_text(source)
    run_tool(configured("CMAKE_C_COMPILER"), folder / "main.c", "-o", folder / "main", *options)
    return folder / "main"


def variables(process):
    return dict(entry.split("=", 1) for entry in output(process).split("\0") if entry)


def complaint(process, status=1):
    assert (process.wait(), process.stdout) == (status, "")
    return process.stderr


def test_the_exit_status_is_the_programs(run):
    assert run.start("sh", "-c", "exit 42").wait() == 42


def test_a_signal_reaches_the_program(run):
    program = run.start("sh", "-c", "echo ready; exec sleep 600")
    program.expect_text("ready")
    program.send_signal(signal.SIGTERM)
    assert program.wait() == -signal.SIGTERM


@pytest.mark.parametrize("setup", ["", "trap '' PIPE; exec <&-;"])
def test_signals_and_descriptors_are_as_without_it(user, setup):
    show = "sh -c 'grep ^Sig[IB] /proc/self/status; ls /proc/$$/fd'"
    assert user.shell(f"{setup} {NDCM} run -- {show}") == user.shell(f"{setup} {show}")


@pytest.mark.parametrize("dashes", [["--"], []])
def test_the_programs_words_are_its_own(user, dashes):
    words = ["--help", "--", "--mtu=", "[a,b]", "", "--json", "listen"]
    echo = user.start(NDCM, "run", "--tos", 8, *dashes, "printf", r"%s\n", *words)
    assert output(echo).splitlines() == words


def test_flags_become_variables_and_nothing_else_changes(run, user, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = ("--trace --faults loss=1%,delay=5ms --pcap out.pcap --address [::1] --require-grh "
             "--standard-port --CM-retries=3").split()
    before = variables(user.start("env", "-0"))
    after = variables(run.start("env", "-0", flags=flags, NDCM_CM_RETRIES="5"))
    changed = dict(after.items() - before.items())
    assert changed.pop("LD_PRELOAD").endswith(str(LIBRARY))
    assert changed.pop("ASAN_OPTIONS").startswith("verify_asan_link_order=0")
    assert changed == {
        "NDCM_TRACE": "1",
        "NDCM_FAULTS": "loss=1%,delay=5ms",
        "NDCM_PCAP": str(tmp_path / "out.pcap"),
        "NDCM_ADDRESS": "::1",
        "NDCM_REQUIRE_GRH": "1",
        "NDCM_STANDARD_PORT": "1",
        "NDCM_CM_RETRIES": "3",
    }


def test_the_address_may_be_a_name(run):
    after = variables(run.start("env", "-0", flags=("--address", "localhost")))
    assert after["NDCM_ADDRESS"] in ("127.0.0.1", "::1")


def test_the_library_names_a_malformed_variable(run):
    text = complaint(run.start("ibv_devices", NDCM_STANDARD_PORT="banana"))
    assert text.count("NDCM_STANDARD_PORT") == 1


def test_the_users_preload_and_sanitizer_options_stay(run):
    after = variables(run.start("env", "-0", LD_PRELOAD="libm.so.6", ASAN_OPTIONS="exitcode=9"))
    assert after["LD_PRELOAD"] == f"libm.so.6:{LIBRARY}"
    assert after["ASAN_OPTIONS"].endswith(":exitcode=9")


def test_a_scripts_children_get_the_device(run, tmp_path):
    script = tmp_path / "script"
    script.write_text("#!/bin/sh\nibv_devices\necho done\n")
    script.chmod(0o755)
    assert "ndcm0" in output(run.start(script))


def test_a_program_with_address_sanitizer(run, tmp_path):
    program = compiled(tmp_path, LIST_DEVICES, "-fsanitize=address", "-libverbs")
    assert output(run.start(program)) == "ndcm0\n"


@pytest.mark.parametrize(
    "words, status, cause",
    [
        ("", 2, "a program is needed"),
        ("--trace --", 2, "a program is needed"),
        ("--nonsense -- true", 2, "--nonsense"),
        ("--mtu 1000 -- true", 2, "not a path MTU"),
        ("--faults loss -- true", 2, "--faults"),
        ("--pcap= -- true", 2, "needs a file"),
        ("--address 127.0.0.1:7471 -- true", 2, "with no port"),
        ("--address 0.0.0.0 -- true", 2, "one host"),
        ("--address 203.0.113.77 -- true", 1, "not an address of this machine"),
        ("--address 224.0.0.1 -- true", 1, "not an address of this machine"),
        ("--keepalive 1 -- true", 2, "--keepalive"),
        ("--pcap /etc/passwd/x -- true", 1, "Not a directory"),
        ("--pcap /missing/out.pcap -- true", 1, "No such file"),
        ("--pcap / -- true", 1, "Is a directory"),
        ("-- no-such-program", 127, "not on the PATH"),
        ("-- /missing/program", 127, "No such file"),
        ("-- /etc/passwd", 126, "Permission denied"),
        ("-- /etc", 126, "Is a directory"),
    ],
)
def test_what_is_wrong_is_named(user, words, status, cause):
    assert cause in complaint(user.start(NDCM, "run", *words.split()), status)


def test_a_missing_interpreter_is_named(run, tmp_path):
    script = tmp_path / "script"
    script.write_text("#!/missing/shell\n")
    script.chmod(0o755)
    assert "interpreter is missing" in complaint(run.start(script), 126)


@pytest.mark.parametrize("option", ["-static", "-static-pie"])
def test_a_static_program_is_refused(run, tmp_path, option):
    program = compiled(tmp_path, "int main(void) { return 7; }", option)
    assert "linked statically" in complaint(run.start(program), 126)
    assert run.start("env", program).wait() == 7


def test_a_program_for_another_architecture_is_refused(run, tmp_path):
    program = Path(shutil.copy("/bin/true", tmp_path))
    image = bytearray(program.read_bytes())
    image[18] ^= 1  # e_machine
    program.write_bytes(image)
    assert "another architecture" in complaint(run.start(program), 126)


def test_a_set_uid_program_is_refused(run, host):
    """Debian's mount belongs to root."""
    assert os.stat("/bin/mount").st_mode & 0o4000
    user = run.machine if os.geteuid() == 0 else host  # A user namespace shows us as root.
    assert "is set-uid" in complaint(user.start(NDCM, "run", "--", "/bin/mount", "--version"), 126)


@pytest.mark.parametrize("name", ["a b", "a:b"])
def test_a_folder_that_ld_preload_cannot_name(user, tmp_path, name):
    folder = tmp_path / name
    folder.mkdir()
    ndcm = shutil.copy(NDCM, folder)
    assert "libndcm_verbs.so is neither in" in complaint(user.start(ndcm, "run", "true"))
    (folder / LIBRARY.name).symlink_to(LIBRARY)
    assert "a space or a colon" in complaint(user.start(ndcm, "run", "true"))


def test_a_moved_prefix_has_the_library_for_the_program_and_for_ctest(user, tmp_path):
    prefix = install_and_move(tmp_path)
    (tmp_path / "link").symlink_to(prefix / "bin" / "ndcm")
    text = output(user.start(tmp_path / "link", "run", "sh", "-c", "echo $LD_PRELOAD; ibv_devices"))
    assert str(prefix) in text and "ndcm0" in text

    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.25)
        project(app C)
        enable_testing()
        find_package(ndcm REQUIRED COMPONENTS verbs)
        add_test(NAME devices COMMAND ibv_devices)
        set_tests_properties(devices PROPERTIES
            ENVIRONMENT LD_PRELOAD=$<TARGET_FILE:ndcm::verbs>)
    """)
    build = tmp_path / "build"
    run_tool("cmake", "-S", tmp_path, "-B", build, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert "ndcm0" in run_tool("ctest", "--test-dir", build, "--verbose")
