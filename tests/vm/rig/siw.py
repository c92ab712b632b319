"""The soft iWARP driver, which Debian's kernel leaves out, built from Debian's source of it."""

import functools
import os
import shutil
from pathlib import Path

from vm.rig import image

SOURCE_PACKAGE = f"linux-source-{image.SERIES}"


def version_of(package: str) -> str:
    record = image.output_of("apt-cache", "show", "--no-all-versions", package)
    return record.partition("\nVersion: ")[2].split()[0]


def build(scratch: Path, result: Path, release: str) -> None:
    series = release.removesuffix("-amd64")
    packages = [f"linux-headers-{release}", f"linux-headers-{series}-common"]
    packages += [f"linux-kbuild-{series}"]
    image.unpack(scratch, *packages, f"{SOURCE_PACKAGE}={version_of(packages[0])}")

    # The archive is sorted, so tar can stop once it is past the driver.
    driver = f"{SOURCE_PACKAGE}/drivers/infiniband/sw/siw"
    archive = f"usr/src/{SOURCE_PACKAGE}.tar.xz"
    image.output_of("tar", "--extract", "--occurrence", "--file", archive, driver, cwd=scratch)

    # The headers' own Makefile only includes the common one, by the path it would be installed at.
    headers = scratch / "usr/src" / f"linux-headers-{release}"
    common = scratch / "usr/src" / f"linux-headers-{series}-common"
    (headers / "Makefile").write_text(f"include {common}/Makefile\n")
    image.output_of(
        *("make", f"--jobs={os.cpu_count()}", "-C", headers, f"M={scratch / driver}", "modules"),
        *("CONFIG_RDMA_SIW=m", "CONFIG_DEBUG_INFO_BTF_MODULES="),
    )
    shutil.copy(scratch / driver / "siw.ko", result)


def module() -> Path:
    """siw.ko for the guest's kernel."""
    release = (image.kernel() / "release").read_text()
    folder = image.cached(f"siw-{release}", functools.partial(build, release=release))
    return folder / "siw.ko"
