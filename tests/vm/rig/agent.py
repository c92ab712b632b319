"""Runs inside the guest, and starts and signals programs for the host.

The two talk over a serial port, so that a test may take the network down. A message is a line of
JSON: {id, argv, env} or {id, signal} comes in; {id, stream, data} or {id, status} goes out.
"""

import glob
import json
import os
import subprocess
import threading
from contextlib import suppress
from io import BufferedReader
from typing import Any

NOT_FOUND = 127

# The port can be opened only once.
port = os.open(glob.glob("/dev/vport*")[0], os.O_RDWR)
outbox = open(port, "w", closefd=False)
outbox_lock = threading.Lock()
children: dict[int, subprocess.Popen[bytes]] = {}


def send(**message: object) -> None:
    with outbox_lock:
        print(json.dumps(message), file=outbox, flush=True)


def copy(job: int, pipe: BufferedReader, stream: int) -> None:
    with pipe:
        while data := pipe.read1():
            send(id=job, stream=stream, data=data.decode("latin-1"))


def watch(job: int, child: subprocess.Popen[bytes]) -> None:
    copiers = [
        threading.Thread(target=copy, args=(job, pipe, stream))
        for pipe, stream in ((child.stdout, 1), (child.stderr, 2))
    ]
    for copier in copiers:
        copier.start()
    for copier in copiers:
        copier.join()
    send(id=job, status=child.wait())


def obey(order: dict[str, Any]) -> None:
    job = order["id"]
    if "signal" in order:
        with suppress(KeyError, ProcessLookupError):
            os.killpg(children[job].pid, order["signal"])
        return
    try:
        children[job] = subprocess.Popen(
            order["argv"],
            env=os.environ | order["env"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        send(id=job, stream=2, data=f"{error}\n")
        send(id=job, status=NOT_FOUND)
    else:
        threading.Thread(target=watch, args=(job, children[job]), daemon=True).start()


send(ready=True)
for line in open(port):
    obey(json.loads(line))
