"""The command line of tests/vm/run."""

import argparse
import os
import shlex
import signal
import sys
from contextlib import ExitStack, closing

from harness import Unavailable
from vm.rig.guest import GUEST_IPV4, GUEST_IPV6, HOST_IPV4, HOST_IPV6, Guest, make_tap

RIG_FAILED = 125


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tests/vm/run",
        description=f"""Runs COMMAND as root on Linux's ib_cm and Soft-RoCE in QEMU, and exits with
        its status, or {RIG_FAILED} if the rig fails. Device rxe0 has {GUEST_IPV4} and {GUEST_IPV6}.
        The guest sees this machine's files and NDCM_* variables; what it writes is discarded.""",
    )
    parser.add_argument(
        "--tap",
        action="store_true",
        help=f"link the guest to a new network namespace that has {HOST_IPV4} and {HOST_IPV6}",
    )
    parser.add_argument(
        "--driver", choices=["rxe", "siw"], default="rxe", help="siw gives soft iWARP, as siw0"
    )
    parser.add_argument(
        "--timeout", type=float, default=600, metavar="SECONDS", help="default: %(default)s"
    )
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="COMMAND...")
    arguments = parser.parse_args()
    if not arguments.command:
        parser.error("no command")
    return arguments


def echo(stream: int, data: bytes) -> None:
    with open(stream, "wb", closefd=False) as file:
        file.write(data)


def run(arguments: argparse.Namespace) -> int:
    with ExitStack() as stack:
        tap = stack.enter_context(closing(make_tap())) if arguments.tap else None
        guest = stack.enter_context(closing(Guest(tap, echo, arguments.driver)))
        if tap:
            print(f"The host's side: {shlex.join(tap.prefix)} COMMAND...", file=sys.stderr)

        settings = {name: value for name, value in os.environ.items() if name.startswith("NDCM_")}
        process = guest.start(*arguments.command, env=settings)
        process.patience = arguments.timeout

        def forward_once(*_: object) -> None:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            process.interrupt()

        signal.signal(signal.SIGINT, forward_once)
        try:
            status = process.wait()
        except AssertionError:
            raise TimeoutError(f"the command still ran after {arguments.timeout:g} s") from None
    return status if status >= 0 else 128 - status


try:
    sys.exit(run(parse_arguments()))
except (Unavailable, OSError, RuntimeError) as error:
    print(f"tests/vm/run: {error}", file=sys.stderr)
    sys.exit(RIG_FAILED)
except KeyboardInterrupt:
    sys.exit(128 + signal.SIGINT)
