"""The middleware that follows a rollout, against the real serve."""

import json
import os
import socket
import subprocess
import time
import urllib.request
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from types import SimpleNamespace

import pytest
from ag2.events import DataInput, TextInput, ToolCallEvent, ToolErrorEvent, ToolResultEvent
from support import call, context, together

from woulddeny import Rollout

BINARY = os.environ.get("WOULDDENY_BINARY", "")
pytestmark = pytest.mark.skipif(not BINARY, reason="set WOULDDENY_BINARY to the path of the woulddeny binary")

POLICY = "rules: [{type: tool_blocklist, blocked: [drop_all]}, {type: output_scan, categories: [ssn]}]"
SSN = "523-44-1987"


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


def eventually(holds):
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with suppress(OSError):
            if holds():
                return
        time.sleep(0.05)
    raise TimeoutError


class Serve:
    def __init__(self, folder):
        self.folder, self.address, self.nats = folder, free_address(), free_address()
        self.url = f"http://{self.address}"
        (folder / "policy.yaml").write_text(POLICY)
        self.start()

    def start(self):
        command = [BINARY, "serve", "--listen", self.address, "--nats-listen", self.nats, "--candidate", "policy.yaml"]
        self.process = subprocess.Popen(command, cwd=self.folder)
        eventually(lambda: self.get("/readyz"))

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def get(self, path):
        with urllib.request.urlopen(self.url + path) as response:
            return json.load(response)

    def run(self, *args):
        return subprocess.run([BINARY, *args], cwd=self.folder, check=True, capture_output=True, text=True).stdout

    def enforce(self):
        self.run("rollout", "start", "policy.yaml", "--canary-tools", "*", "--high-risk", "pay", "--force", "a test")
        for _ in range(3):
            self.run("rollout", "promote", "--force", "a test")


@pytest.fixture
def serve(tmp_path):
    running = Serve(tmp_path)
    yield running
    running.stop()


def text_of(middleware, *args, **options):
    (outcome,) = together(call(middleware, *args, **options))
    return outcome.result.parts[0].content


def test_calls_are_shadowed_then_stopped_and_redacted_then_run_again(serve):
    rollout = Rollout(serve.url)
    assert (text_of(rollout, "drop_all"), text_of(rollout, result=SSN)) == ("fine", SSN)
    serve.enforce()
    eventually(lambda: "TOOL_BLOCKED" in text_of(rollout, "drop_all"))
    assert text_of(rollout, result=f"it is {SSN}") == "it is [REDACTED:ssn]"
    assert text_of(rollout, result=ToolErrorEvent(SSN)) == "[REDACTED:ssn]"
    serve.run("rollout", "rollback", "--why", "a test")
    eventually(lambda: text_of(rollout, "drop_all") == "fine")


def test_a_call_is_stored_once_with_its_request_and_result(serve):
    async def tool(*_):
        return ToolResultEvent("found")

    turn = Rollout(serve.url)(SimpleNamespace(parts=[TextInput("Find it")]), context())
    together(turn.on_tool_execution(tool, ToolCallEvent("look", '{"n": 1.0}'), context()))
    query = "select agent, tool, arguments, result, status, user_request from calls"
    eventually(lambda: "found" in serve.run("query", query, "--format", "csv", "--reveal"))
    assert serve.run("query", query, "--format", "csv", "--reveal").splitlines()[1:] == [
        'clerk,look,"{""n"":1.0}","""found""",ok,Find it'
    ]


def test_while_serve_is_away_only_a_shadowed_call_runs_and_counts_as_lost(serve):
    shadowed = Rollout(serve.url)
    text_of(shadowed)
    serve.stop()
    assert text_of(shadowed) == "fine"
    assert "no decision" in text_of(Rollout(serve.url))
    assert text_of(Rollout(serve.url, fail_open=True)) == "fine"
    serve.start()
    text_of(shadowed)
    eventually(lambda: serve.get("/v1/report")["candidates"][0]["metrics"]["receipt_loss_rate"]["count"] == 1)


@dataclass
class Customer:
    ssn: str
    due: date


def test_objects_in_a_result_are_scanned_and_keep_their_other_values(serve):
    rollout = Rollout(serve.url)
    serve.enforce()
    eventually(lambda: "TOOL_BLOCKED" in text_of(rollout, "drop_all"))

    def redacted(data):
        async def tool(*_):
            event = ToolResultEvent("")
            event.result.parts[:] = [DataInput(data)]
            return event

        turn = rollout(SimpleNamespace(parts=[]), context())
        (outcome,) = together(turn.on_tool_execution(tool, ToolCallEvent("look", "{}"), context()))
        return outcome.result.parts[0].data

    assert redacted(Customer(SSN, date(2027, 1, 4))) == {"ssn": "[REDACTED:ssn]", "due": "2027-01-04"}
    assert redacted(SSN.encode()) == "[REDACTED:ssn]"
    assert redacted(Customer("none", date(2027, 1, 4))) == Customer("none", date(2027, 1, 4))
    deep = [SSN]
    for _ in range(195):
        deep = [deep]
    assert SSN not in str(redacted(deep))
