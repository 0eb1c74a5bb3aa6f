"""The command line: `python -m woulddeny export` and `python -m woulddeny engine`."""

import argparse
import asyncio
import os
import sys
from pathlib import Path
from typing import BinaryIO

from . import export, protocol, target, yamltext
from .engine import Engine
from .errors import UsageError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m woulddeny", description="woulddeny for AG2's TealTiger middleware")
    commands = parser.add_subparsers(dest="command", required=True)
    exporting = commands.add_parser("export", help="write the middleware's policy as a policy file")
    deciding = commands.add_parser("engine", help="let the middleware decide a replay, as an exec: engine")
    for command in (exporting, deciding):
        command.add_argument("target", metavar="MODULE:ATTRIBUTE", help="the middleware, or a callable that makes it")
        command.add_argument(
            "--scope",
            choices=("global", "session"),
            default="global",
            help="whether the application has one middleware object (default) or one for each session",
        )
    exporting.add_argument("--name", help="the policy's name (default: the attribute's)")
    exporting.add_argument("-o", "--output", metavar="FILE", type=Path, help="where to write it (default: stdout)")
    return parser


def _claim_stdout() -> BinaryIO:
    """Returns stdout, and sends whatever the application or its children print to stderr."""
    sys.stdout.flush()
    ours = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return ours


def _export(args: argparse.Namespace, stdout: BinaryIO) -> None:
    governance = target.load(args.target)()
    if not type(governance).__module__.startswith("ag2."):
        print(f"woulddeny: what {type(governance).__name__} overrides is not in the export", file=sys.stderr)
    policy = export.policy_of(governance, args.name or args.target.partition(":")[2], args.scope)
    text = yamltext.document(policy).encode()
    if args.output:
        args.output.write_bytes(text)
    else:
        stdout.write(text)


def main() -> int:
    """Returns the exit status: 0, or 2 for a mistake that the user can fix."""
    args = _parser().parse_args()
    try:
        with _claim_stdout() as stdout:
            if args.command == "export":
                _export(args, stdout)
            else:
                asyncio.run(protocol.serve(Engine(target.load(args.target), args.scope), sys.stdin.buffer, stdout))
    except (UsageError, OSError) as error:
        print(f"woulddeny: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
