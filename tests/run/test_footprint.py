"""What a process pays for the library before it uses it."""

import re

from harness.ndcm import output
from harness.run import LIBRARY

STEPS = """
from pyverbs.cq import CQ
from pyverbs.device import Context, get_device_list
from pyverbs.pd import PD
from pyverbs.qp import QP, QPInitAttr
import subprocess

def show(step):
    print(step, subprocess.check_output(["ss", "-Hanut"], text=True).split()[4::6], flush=True)

context = Context(name=get_device_list()[0].name.decode())
context.query_device(), context.query_port(1), context.query_gid(1, 0)
domain, queue = PD(context), CQ(context, 4)
show("device")
pair = QP(domain, QPInitAttr(qp_type=2, scq=queue, rcq=queue))
show("qp")
"""


def test_a_child_that_makes_no_rdma_call_has_no_thread_and_no_descriptor(run, user):
    look = f"ls /proc/self/task | wc -l; ls /proc/self/fd; grep -c {LIBRARY.name} /proc/self/maps"
    *plain, _ = user.shell(f"{look} || true").split()
    *preloaded, mappings = output(run.start("sh", "-c", look)).split()
    assert preloaded == plain and plain[0] == "1" and int(mappings) > 0


def test_the_first_port_opens_with_the_first_qp_and_on_loopback(run):
    text = output(run.start("/usr/bin/python3", "-c", STEPS))
    assert re.fullmatch(r"device \[\]\nqp \['127\.0\.0\.1:\d+'\]\n", text)
