"""Boots the guest, and runs programs in it through its agent."""

import json
import os
import platform
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from harness import Unavailable
from harness.machine import PATH, Machine
from harness.namespace import Namespace
from harness.process import STDERR, Process
from vm.rig import image, siw

HOST_IPV4, HOST_IPV6 = "198.51.100.1", "fd00:51::1"
GUEST_IPV4, GUEST_IPV6 = "198.51.100.2", "fd00:51::2"

QEMU = "qemu-system-x86_64"
PATIENCE = 180
GUEST_DIED = 125


def make_tap() -> Namespace:
    """A network namespace with the host's end of the link."""
    if not os.access("/dev/net/tun", os.R_OK | os.W_OK):
        raise Unavailable("a tap to the guest needs access to /dev/net/tun")
    namespace = Namespace()
    namespace.shell("ip tuntap add tap0 mode tap")
    namespace.configure("tap0", HOST_IPV4, HOST_IPV6)
    return namespace


def check_host() -> None:
    if platform.machine() != "x86_64":
        raise Unavailable("the guest runs this machine's programs, which must be x86-64")
    for tool in (QEMU, "modinfo", "ip", "rdma"):
        if not shutil.which(tool, path=PATH):
            raise Unavailable(f"the guest needs the program '{tool}'; scripts/test installs it")


def qemu_command(initramfs: Path, console: Path, channel: int, tap: bool, cpus: int) -> list[str]:
    network = "tap,ifname=tap0,script=no,downscript=no,model=virtio-net-pci" if tap else "none"
    # QEMU keeps translated code by its address. With norandmaps a program's next run can use it,
    # and starts three times as fast.
    kernel = "console=ttyS0 quiet panic=-1 no_timer_check mitigations=off maxcpus=1 norandmaps"
    return [
        *(QEMU, "-nodefaults", "-no-reboot", "-display", "none"),
        # It boots on one processor: emulating several races with the kernel's code patching.
        *("-accel", "tcg", "-cpu", "max", "-smp", str(cpus), "-m", "2G"),
        *("-kernel", str(image.kernel() / "vmlinuz"), "-initrd", str(initramfs)),
        *("-append", kernel),
        *("-serial", f"file:{console}", "-nic", network),
        *("-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap"),
        *("-chardev", f"socket,id=agent,fd={channel}"),
        *("-device", "virtio-serial-pci", "-device", "virtserialport,chardev=agent"),
    ]


class Guest(Machine):
    """A booted guest. With `tap` it is linked to that namespace, and otherwise to nothing.

    `echo` sees each program's output as it comes.
    """

    def __init__(
        self,
        tap: Namespace | None = None,
        echo: Callable[[int, bytes], None] | None = None,
        driver: str = "rxe",
        cpus: int = 1,
    ):
        super().__init__()
        check_host()
        self.driver = driver
        self.cpus = cpus
        self.device = f"{driver}0"
        self.link = "eth0"
        self.add_device = f"rdma link add {self.device} type {driver} netdev {self.link}"
        self.remove_device = f"rdma link delete {self.device}"

        self._echo = echo
        self._jobs: list[Process] = []
        self._alive = True
        self._lock = threading.Lock()
        self._scratch = tempfile.TemporaryDirectory(prefix="ndcm-guest-")
        self._console = Path(self._scratch.name, "console")
        self._boot(tap)
        threading.Thread(target=self._dispatch, daemon=True).start()

    def close(self) -> None:
        self._echo = None
        # The guest has nothing to save.
        self._qemu.kill()
        self._qemu.wait()
        self._channel.close()
        self._scratch.cleanup()

    def console(self) -> str:
        """The kernel's complaints, such as an oops."""
        return self._console.read_text(errors="replace") if self._console.exists() else ""

    def _last_step(self, tap: bool) -> str:
        agent = [sys.executable, "-ISB", str(Path(__file__).resolve().with_name("agent.py"))]
        return f"""
            export PATH={shlex.quote(PATH)} HOME=/root
            ulimit -l unlimited
            ulimit -n 65536
            cd {shlex.quote(os.getcwd())}
            ip link set lo up
            {"" if tap else f"ip link add {self.link} type dummy"}
            echo 1 >/proc/sys/net/ipv6/conf/{self.link}/keep_addr_on_down
            echo 0 >/proc/sys/net/ipv6/conf/{self.link}/accept_dad
            ip address add {GUEST_IPV4}/24 dev {self.link}
            ip address add {GUEST_IPV6}/64 dev {self.link} nodad
            ip link set {self.link} up
            {f"insmod {shlex.quote(str(siw.module()))}" if self.driver == "siw" else ""}
            {self.add_device}
            for cpu in $(seq {self.cpus - 1}); do
                echo 1 >/sys/devices/system/cpu/cpu$cpu/online
            done
            exec {shlex.join(agent)}
        """

    def _boot(self, tap: Namespace | None) -> None:
        initramfs = image.pack_initramfs(Path(self._scratch.name), self._last_step(bool(tap)))
        self._channel, theirs = socket.socketpair()
        with theirs:
            # If we die, the agent reads the end of its input, and the kernel stops with its init.
            self._qemu = subprocess.Popen(
                (tap.prefix if tap else [])
                + qemu_command(initramfs, self._console, theirs.fileno(), bool(tap), self.cpus),
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for the program inside.
            )
        self._inbox = self._channel.makefile()
        try:
            self._channel.settimeout(PATIENCE)
            json.loads(self._inbox.readline())
            self._channel.settimeout(None)
        except (OSError, ValueError):
            console = self.console()
            self.close()
            raise RuntimeError(f"the guest did not boot\n{console}") from None

    def _spawn(self, argv: Sequence[str], env: Mapping[str, str]) -> Process:
        sanitizers = {name: value for name, value in os.environ.items() if "SAN_OPTIONS" in name}
        job = len(self._jobs)
        process = Process(argv, lambda number: self._send(id=job, signal=int(number)), PATIENCE)
        with self._lock:
            if not self._alive:
                raise RuntimeError(f"the guest has stopped\n{self.console()}")
            self._jobs.append(process)
        self._send(id=job, argv=argv, env=sanitizers | dict(env))
        return process

    def _send(self, **order: object) -> None:
        self._channel.sendall(json.dumps(order).encode() + b"\n")

    def _dispatch(self) -> None:
        try:
            for message in map(json.loads, self._inbox):
                process = self._jobs[message["id"]]
                if "status" in message:
                    process.finish(message["status"])
                else:
                    self._deliver(process, message["stream"], message["data"].encode("latin-1"))
        except (OSError, ValueError):
            pass  # QEMU ended in the middle of a message.
        with self._lock:
            self._alive = False
        for process in self._jobs:
            if process.status is None:
                self._deliver(process, STDERR, f"the guest stopped\n{self.console()}".encode())
                process.finish(GUEST_DIED)

    def _deliver(self, process: Process, stream: int, data: bytes) -> None:
        process.feed(stream, data)
        if self._echo:
            self._echo(stream, data)
