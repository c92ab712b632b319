"""The guest's kernel and initramfs, taken from Debian packages that are never installed."""

import fcntl
import hashlib
import lzma
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import Unavailable
from harness.machine import clean_environment

SERIES = "6.12"
KERNEL_PACKAGES = (f"linux-image-{SERIES}-amd64", "linux-image-amd64")  # In Debian 12, and in 13.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ndcm"

MODULES = (
    *("virtio_pci", "virtio_console", "virtio_net", "dummy"),
    *("9pnet_virtio", "9p", "overlay"),
    *("crc32_generic", "rdma_rxe", "rdma_ucm"),
    *("crc32c_generic", "libcrc32c"),  # For siw.
)


def output_of(*argv: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(argv, cwd=cwd, env=clean_environment(), capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"{argv[0]} failed: {done.stderr.strip()}")
    return done.stdout


def unpack(into: Path, *packages: str) -> None:
    print(f"Unpacking {', '.join(packages)} for the guest, once, in {CACHE}", file=sys.stderr)
    output_of("apt-get", "download", *packages, cwd=into)
    for archive in into.glob("*.deb"):
        output_of("dpkg-deb", "--extract", archive, into)
        archive.unlink()


def cached(name: str, make: Callable[[Path, Path], None]) -> Path:
    """The folder that `make(scratch, result)` fills. It appears whole or not at all."""
    folder = CACHE / name
    if folder.exists():
        return folder
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Of several rigs that start together, one does the work.
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                result = Path(scratch, "result")
                result.mkdir()
                make(Path(scratch), result)
                result.rename(folder)
    return folder


def current_kernel_package() -> str:
    if shutil.which("apt-cache"):
        answer = subprocess.run(
            ["apt-cache", "depends", *KERNEL_PACKAGES], capture_output=True, text=True
        )
        if match := re.search(rf": (linux-image-{re.escape(SERIES)}\.\S+)", answer.stdout):
            return match[1]
    raise Unavailable(
        f"the guest needs Debian's Linux {SERIES}, which apt doesn't offer here; "
        "Debian 12 has it in bookworm-security"
    )


def modules_in_load_order(tree: Path) -> list[Path]:
    files = {
        file.name.split(".")[0].replace("-", "_"): file for file in tree.glob("kernel/**/*.ko*")
    }
    built_in = {Path(line).stem for line in (tree / "modules.builtin").read_text().split()}
    order: list[Path] = []

    def add(name: str) -> None:
        if name in built_in or files[name] in order:
            return
        for needed in re.findall(r"[\w-]+", output_of("modinfo", "--field=depends", files[name])):
            add(needed.replace("-", "_"))
        order.append(files[name])

    for name in MODULES:
        add(name)
    return order


def extract_kernel(scratch: Path, result: Path) -> None:
    unpack(scratch, current_kernel_package(), "busybox-static")
    # Debian 13 has these under /usr.
    (tree,) = (*scratch.glob("lib/modules/*"), *scratch.glob("usr/lib/modules/*"))
    (busybox,) = (*scratch.glob("bin/busybox"), *scratch.glob("usr/bin/busybox"))
    shutil.copy(scratch / f"boot/vmlinuz-{tree.name}", result / "vmlinuz")
    shutil.copy(busybox, result)
    (result / "release").write_text(tree.name)
    (result / "modules").mkdir()
    for rank, file in enumerate(modules_in_load_order(tree)):
        # Decompressed here, where it is quick, and numbered so that a glob gives the order.
        code = lzma.decompress(file.read_bytes()) if file.suffix == ".xz" else file.read_bytes()
        (result / "modules" / f"{rank:02}-{file.name.removesuffix('.xz')}").write_bytes(code)


def kernel() -> Path:
    """A folder with vmlinuz, its release, busybox and modules/."""
    recipe = hashlib.sha256(" ".join(MODULES).encode()).hexdigest()[:8]
    return cached(f"linux-image-{SERIES}-amd64-{recipe}", extract_kernel)


def pack_initramfs(scratch: Path, last_step: str) -> Path:
    """An archive whose init ends by running the shell script `last_step` among the host's files."""
    root = scratch / "root"
    shutil.copytree(kernel(), root, ignore=shutil.ignore_patterns("vmlinuz"))
    shutil.copy(Path(__file__).with_name("init"), root)
    (root / "last-step").write_text(last_step)
    output_of("sh", "-ec", "find . | ./busybox cpio -o -H newc >../initramfs", cwd=root)
    return scratch / "initramfs"
