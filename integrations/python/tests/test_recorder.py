import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import app
import pytest
from ag2.events import ToolErrorEvent
from ag2.extensions.tealtiger import TealTigerMiddleware, rule
from support import call, context, lines, python, together

from woulddeny import Recorder


@pytest.fixture
def path(tmp_path):
    return tmp_path / "traffic.jsonl"


@pytest.fixture
def recorder(path):
    recorder = Recorder(path)
    yield recorder
    recorder.close()


@pytest.fixture
def written(recorder, path):
    def read():
        assert recorder.flush()
        return lines(path.read_text())

    return read


@pytest.fixture
def server():
    state = SimpleNamespace(statuses=[], requests=[], entered=threading.Event(), gate=threading.Event())
    state.gate.set()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            state.entered.set()
            state.gate.wait(20)
            state.requests.append((self.path, self.headers["Authorization"], lines(body)))
            if status := state.statuses.pop(0) if state.statuses else 202:  # 0 hangs up
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{http.server_port}/"
        yield state
        http.shutdown()


def test_concurrent_calls_get_their_own_decisions_in_decision_order(recorder, written, path):
    seen = []
    rules = [rule("pii_block", categories=["badge"]), rule("output_scan", categories=["badge"])]
    governance = TealTigerMiddleware(rules, on_decision=seen.append)
    middleware = recorder.around(governance)
    arguments = [{"n": n, "q": "badge-1234" if n % 3 == 0 else ""} for n in range(60)]
    results = [f"badge-{n:04}" if n % 2 else str(n) for n in range(60)]
    together(*(call(middleware, "look", json.dumps(arguments[n]), results[n], (60 - n) / 1000) for n in range(60)))

    records = written()
    assert [r["arguments"] for r in records] == arguments
    assert [r["live"]["decision_id"] for r in records] == [d.decision_id for d in seen[:60]]
    assert len({r["id"] for r in records}) == 60
    for n, r in enumerate(records):
        denied, live = n % 3 == 0, r["live"]
        assert (r["session"], r["agent"], live["mode"]) == ("s", "clerk", "ENFORCE")
        assert (live["action"], r["status"]) == (("DENY", "blocked") if denied else ("ALLOW", "ok"))
        assert r.get("result") == (None if denied else results[n])
        assert ("output_reason_codes" in live) == (n % 2 == 1 and not denied)
        assert (live["receipt_id"], live["policy_digest"]) == ("for-" + live["decision_id"], governance._policy_digest)
    assert path.stat().st_mode & 0o777 == 0o600


def test_the_policy_still_acts(recorder):
    governance, receipts = app.make(), []
    middleware = recorder.around(governance)
    governance.on_receipt = receipts.append
    assert together(call(middleware, result="badge-1234"))[0].result.parts[0].content == "(removed)"
    assert len(receipts) == 2
    assert together(middleware(None, context(agent="intern")).on_turn(None, None, None)) == ["frozen"]


def test_a_call_without_a_decision_has_no_live(recorder, written):
    together(call(recorder))
    assert "live" not in written()[0]


def test_decisions_of_an_agent_inside_a_tool_stay_out(recorder, written):
    governance = app.make()
    together(call(recorder.around(governance), during=lambda _: call(governance, result="badge-1234")))
    assert "output_reason_codes" not in written()[0]["live"]


@pytest.mark.parametrize("arguments", ['{"x": NaN}', '{"x": 1e999}', "{broken", "[" * 300 + "]" * 300])
def test_arguments_that_json_cannot_hold_are_left_out(recorder, written, arguments):
    together(call(recorder, arguments=arguments))
    assert "arguments" not in written()[0]


def test_values_are_those_that_the_policy_read(recorder, written):
    async def meddle(event):
        event.serialized_arguments.clear()

    together(call(recorder, arguments='{"b": 1.0, "a": "\\ud800"}', result={1: ("x", object())}, during=meddle))
    assert repr(written()[0]["arguments"]) == repr({"b": 1.0, "a": "\ud800"})
    assert written()[0]["result"] == {"1": ["x", None]}


def test_failures_are_recorded_and_passed_on(recorder, written):
    async def fail(_):
        raise KeyError

    together(call(recorder, result=ToolErrorEvent("no")))
    with pytest.raises(KeyError):
        together(call(recorder, during=fail))
    with pytest.raises(asyncio.TimeoutError):
        together(asyncio.wait_for(call(recorder, takes=9), 0.05))
    assert [r["status"] for r in written()] == ["tool_error", "tool_error", "cancelled"]


def test_a_slow_call_is_written_once_without_its_result(path):
    recorder = Recorder(path, max_hold=0.01)
    together(call(recorder, "slow", during=lambda _: asyncio.to_thread(recorder.flush)), call(recorder, "fast"))
    recorder.close()
    slow, fast = lines(path.read_text())
    assert (slow["tool"], fast["tool"], "result" in slow) == ("slow", "fast", False)


def test_a_broken_file_or_session_function_does_not_fail_the_agent(tmp_path):
    path = tmp_path / "later" / "traffic.jsonl"
    recorder = Recorder(path, session=lambda _: 1 / 0)
    together(call(recorder), call(recorder))
    assert recorder.flush() and recorder.dropped == 2
    path.parent.mkdir()
    recorder.close()
    assert path.read_text() == '{"dropped": 2}\n'


def test_records_are_appended_at_exit(path):
    path.write_text('{"tool": "cut sh')
    code = f"import support as s, woulddeny as w; s.together(s.call(w.Recorder({str(path)!r})))"
    assert python("-c", code).stderr == ""
    assert json.loads(path.read_text().splitlines()[1])["status"] == "ok"


def test_a_stalled_server_costs_counted_drops_not_time(server):
    server.gate.clear()
    recorder = Recorder(server.url, max_pending=4)
    together(call(recorder))
    assert server.entered.wait(10)
    together(*(call(recorder) for _ in range(20)))
    assert (server.requests, recorder.dropped) == ([], 16)
    server.gate.set()
    recorder.close()
    stored = [line for _, _, body in server.requests for line in body]
    assert sum("tool" in line for line in stored) == 5
    assert sum(line.get("dropped", 0) for line in stored) == 16


def test_http_retries_the_same_records_then_sends_the_outcome(server):
    server.statuses = [429, 503, 0]
    recorder = Recorder(server.url, token="t0")
    together(call(recorder))
    recorder.report_outcome("s", task_success=False)
    assert recorder.flush(20) and recorder.dropped == 0
    assert server.requests[0][:2] == ("/v1/calls", "Bearer t0")
    outcome = ("/v1/outcomes", "Bearer t0", [{"session": "s", "task_success": False}])
    assert server.requests == [server.requests[0]] * 4 + [outcome]


@pytest.mark.parametrize("status", [302, 400, 401])
def test_a_refusal_is_a_drop(server, status):
    server.statuses = [status]
    recorder = Recorder(server.url)
    together(call(recorder))
    recorder.close()
    assert [body for _, _, body in server.requests[1:]] == [[{"dropped": 1}]]
