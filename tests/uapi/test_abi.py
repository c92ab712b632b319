"""The headers stand alone, and match the record of every constant and layout in abi.txt.

A line of the record never changes or goes. To add what is new: python3 tests/uapi/test_abi.py
"""

import os
import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
UAPI = HERE.parents[1] / "uapi"
HEADERS = sorted(UAPI.glob("*.h"))
RECORD = HERE / "abi.txt"
STRICT = ["-std=c99", "-pedantic-errors", "-ffreestanding", "-Wall", "-Wextra", "-Wpadded",
          "-Wredundant-decls", "-Werror"]


def compile_c(source, *flags):
    command = [os.environ.get("CC", "cc"), *STRICT, *flags, "-I", UAPI, "-xc", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def declarations():
    text = "".join(header.read_text() for header in HEADERS)
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)


def facts():
    """Each name, with C expressions for what must not change about it."""
    text = declarations()
    # The release's version is no part of the ABI.
    for name in re.findall(r"#define (?!NDCM_VERSION)(NDCM_\w+) +[(\dNU]", text):
        yield name, [f"(uint32_t){name}"]
    for struct, body in re.findall(r"^struct (\w+) \{(.*?)\};", text, re.DOTALL | re.MULTILINE):
        yield struct, [f"sizeof(struct {struct})", f"__alignof__(struct {struct})"]
        for field in re.findall(r"(\w+)(?:\[\d+\])?;", body):
            size = f"sizeof((struct {struct}*)0)->{field}"
            yield f"{struct}.{field}", [f"offsetof(struct {struct}, {field})", size]


def measured(*flags):
    """The record's lines, as the compiler sees them. Nothing is run, so any target will do."""
    named = list(facts())
    # One more than each, since a compiler abbreviates zeros.
    numbers = ", ".join(f"(uint32_t)({each}) + 1U" for _, some in named for each in some)
    source = f'#include "ndcm.h"\nuint32_t facts[] = {{{numbers}}};\n'
    assembly = compile_c(source, "-S", "-o-", *flags)
    words = iter(re.findall(r"\.(long|word|zero)\s+(-?\d+)", assembly.partition("facts:")[2]))
    values = (0 if kind == "zero" else int(value) for kind, value in words)
    lines = []
    for name, some in named:
        got = [(next(values) - 1) % 2**32 for _ in some]
        lines.append(" ".join([name, *(hex(n) if name.isupper() else str(n) for n in got)]))
    functions = re.findall(r"^(?:NDCM_API|typedef) ([^;]*\));", declarations(), re.MULTILINE)
    return lines + [" ".join(function.split()) for function in functions]


@pytest.mark.parametrize("header", HEADERS, ids=[header.name for header in HEADERS])
def test_a_header_stands_alone_in_c99(header):
    compile_c(f'#include "{header.name}"\n', "-fsyntax-only")


@pytest.mark.parametrize("target", ["-m64", "-m32"] if os.uname().machine == "x86_64" else ["-O0"])
def test_the_record_holds(target):
    now, recorded = set(measured(target)), set(RECORD.read_text().splitlines())
    assert not recorded - now, "released, and so cannot change"
    assert not now - recorded, "new, and not yet recorded"


def test_every_size_and_offset_is_asserted_in_the_headers():
    text = "".join(header.read_text() for header in UAPI.rglob("*.h"))
    for name, _ in facts():
        struct, _, field = name.partition(".")
        if not name.isupper():
            assert (f"NDCM_OFFSET({struct}, {field}," if field else f"NDCM_SIZE({struct},") in text


def test_the_version_macros_are_those_of_cep():
    """Any difference would be a redefinition in a source that includes both."""
    ours, theirs = (
        re.findall(r"^#define NDCM_(?!UAPI_).*", header.read_text(), re.MULTILINE)
        for header in (UAPI / "version.h", UAPI.parent / "cep" / "version.hpp")
    )
    assert ours and ours == theirs


if __name__ == "__main__":
    known = RECORD.read_text().splitlines()
    RECORD.write_text("\n".join([*known, *(line for line in measured() if line not in known), ""]))
