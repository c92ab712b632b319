"""Network namespaces, which keep test traffic off the machine's real networks."""

import os
import shutil
import subprocess

from harness import Unavailable
from harness.machine import PATH, Host, clean_environment

IS_ROOT = os.geteuid() == 0


class Namespace(Host):
    """A new network namespace with only its loopback. It has no name, and dies with us.

    Without root it lies in a user namespace, shared with `sibling` so that a link can join them.
    """

    def __init__(self, sibling: "Namespace | None" = None):
        for tool in ("unshare", "nsenter", "ip"):
            if not shutil.which(tool, path=PATH):
                raise Unavailable(f"network namespaces need the program '{tool}'")

        unshare = ["unshare", "--net"]
        if sibling:
            unshare = sibling.prefix + unshare
        elif not IS_ROOT:
            unshare += ["--map-root-user"]

        # cat holds the namespace until its input closes, however this process ends.
        self._holder = subprocess.Popen(
            [*unshare, "sh", "-ec", "ip link set lo up; echo ready; exec cat"],
            env=clean_environment(),
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        assert self._holder.stdout
        if (answer := self._holder.stdout.readline().strip()) != "ready":
            self._holder.communicate()
            raise Unavailable(f"cannot make a network namespace: {answer}")

        self.pid = self._holder.pid
        user = [] if IS_ROOT else ["--user", "--preserve-credentials"]
        super().__init__(["nsenter", f"--target={self.pid}", "--net", *user])

    def close(self) -> None:
        self.reap()
        self._holder.communicate()

    def configure(self, link: str, ipv4: str, ipv6: str) -> None:
        self.shell(f"""ip address add {ipv4}/24 dev {link}
                       ip address add {ipv6}/64 dev {link} nodad
                       ip link set {link} up""")


def unprivileged(host: Host) -> Host:
    """The same network, for programs that have no privilege on it."""
    if IS_ROOT:
        nobody = ["--reuid=65534", "--regid=65534", "--clear-groups"]
        # The program or its libraries may lie in root's home.
        files = ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
        return Host([*host.prefix, "setpriv", *nobody, *files])
    if isinstance(host, Namespace):
        return Host([*host.prefix, "setpriv", "--bounding-set=-all", "--inh-caps=-all"])
    return Host(host.prefix)
