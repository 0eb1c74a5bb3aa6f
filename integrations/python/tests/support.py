"""Drives middleware as an agent would, and runs the command line."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

from ag2.events import ToolCallEvent, ToolResultEvent

HERE = Path(__file__).parent
ENV = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (HERE.parent / "src", HERE / "standin", HERE)))}


def context(session="s", agent="clerk"):
    return SimpleNamespace(stream=SimpleNamespace(id=session), dependencies={"agent": SimpleNamespace(name=agent)})


async def call(middleware, tool="look", arguments="{}", result="fine", takes=0.0, during=None, **who):
    async def run(event, _):
        await (during(event) if during else asyncio.sleep(takes))
        return result if isinstance(result, ToolResultEvent) else ToolResultEvent(result)

    event, ctx = ToolCallEvent(tool, arguments), context(**who)
    return await middleware(event, ctx).on_tool_execution(run, event, ctx)


def together(*calls):
    async def gather():
        return await asyncio.gather(*calls)

    return asyncio.run(gather())


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def python(*args, stdin=""):
    env = ENV | {"APP_IS_NOISY": "1"}
    return subprocess.run([sys.executable, *args], input=stdin, env=env, capture_output=True, text=True, timeout=60)


def cli(*args, stdin=""):
    return python("-m", "woulddeny", *args, stdin=stdin)
