"""`ndcm explain` beside `tshark -r`, on a capture of 1 GB with 10,000 connections."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from bench.runs import NDCM
from harness.capture import write_capture
from harness.traffic import many_connections


def measure(*command: str | Path) -> tuple[float, float]:
    """Its seconds, and its peak resident memory in MB."""
    start = time.monotonic()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise RuntimeError(f"{command[0]} failed")
    return time.monotonic() - start, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = write_capture(Path(folder, "large.pcap"), many_connections(10_000, 84))
        print(f"{path.stat().st_size / 1e9:.2f} GB")
        subprocess.run([NDCM, "explain", path, "--quiet"], check=True)
        ours, theirs = measure(NDCM, "explain", path), measure("tshark", "-n", "-r", path)
    print("ndcm explain {:6.1f} s {:6.0f} MB".format(*ours))
    print("tshark -r    {:6.1f} s {:6.0f} MB".format(*theirs))
    print(f"ratio        {ours[0] / theirs[0]:6.3f}")


if __name__ == "__main__":
    main()
