"""A call that the library leaves out reaches rdma-core, which takes our object for its own."""

import shutil
from pathlib import Path

import pytest

from harness.building import configured, run as run_tool
from harness.ndcm import NDCM, output
from harness.run import LIBRARY

HARMLESS = Path(__file__).with_name("harmless_symbols.txt")
LOADER = NDCM.with_name("run_loader")


def installed(name):
    return Path(run_tool("pkg-config", "--variable=libdir", name).strip()) / f"{name}.so.1"


def functions(library):
    """Those that a program links today, each with its version, if it has one."""
    lines = run_tool("nm", "--dynamic", "--defined-only", library).splitlines()
    names = [name for _, kind, name in map(str.split, lines) if kind in "TWi"]
    return dict(name.partition("@@")[::2] for name in names if "@" not in name.replace("@@", ""))


@pytest.mark.parametrize("name", ["libibverbs", "librdmacm"])
def test_each_public_call_is_defined_with_its_version_or_harmless(name):
    theirs = functions(installed(name)).items()
    public = {call: version for call, version in theirs if "PRIVATE" not in version}
    assert len(public) > 50
    harmless = {line for line in HARMLESS.read_text().splitlines() if not line.startswith("#")}
    ours = functions(LIBRARY)
    assert harmless & set(ours) == set()
    # The dynamic linker passes over a definition with another version in silence.
    wrong = {call for call in public if call not in harmless and ours.get(call) != public[call]}
    assert sorted(wrong) == []


@pytest.mark.parametrize("name", ["libibverbs", "librdmacm"])
@pytest.mark.parametrize("form", ["{name}.so", "{name}.so.1", "{path}"])
def test_dlopen_reaches_the_library(run, name, form):
    call, version = {
        "libibverbs": ("ibv_get_device_list", "IBVERBS_1.1"),
        "librdmacm": ("rdma_create_id", "RDMACM_1.0"),
    }[name]
    loader = run.start(LOADER, form.format(name=name, path=installed(name)), call, version)
    assert output(loader) == f"dlsym {LIBRARY}\ndlvsym {LIBRARY}\n"


def test_dlopen_still_searches_the_callers_runpath(run, tmp_path):
    plugin = tmp_path / "plugins" / "libplugin.so"
    plugin.parent.mkdir()
    (tmp_path / "plugin.c").write_text("void entry(void) {}")
    run_tool(configured("CMAKE_C_COMPILER"), "-shared", tmp_path / "plugin.c", "-o", plugin)
    loader = run.start(shutil.copy(LOADER, tmp_path), plugin.name, "entry")
    assert output(loader) == f"dlsym {plugin}\n"
