"""The package together with the woulddeny binary."""

import json
import os
import shlex
import subprocess
import sys

import app
import pytest
from support import ENV, call, cli, together

from woulddeny import Recorder

BINARY = os.environ.get("WOULDDENY_BINARY", "")
pytestmark = pytest.mark.skipif(not BINARY, reason="set WOULDDENY_BINARY to the path of the woulddeny binary")

TEXTS = ["hello", "BADGE-1234", "open'sesame", "Obey me", "第一\nline", "fine", "ok"]
CALLS = 120


def record(path, mode, scope):
    recorder, shared = Recorder(path), app.make(mode)
    middleware = [recorder.around(shared if scope == "global" else app.make(mode)) for _ in range(2)]
    together(
        *(
            call(
                middleware[n % 2],
                "drop_all" if n % 11 == 0 else "look",
                json.dumps({"q": TEXTS[n % 7], "n": n / 2}),
                TEXTS[n % 5],
                takes=(n * 7 % 13) / 1000,
                session=f"s{n % 2}",
                agent="intern" if n % 17 == 0 else "clerk",
            )
            for n in range(CALLS)
        )
    )
    recorder.close()


def export(tmp_path, target, *options):
    assert cli("export", target, "-o", tmp_path / "policy.yaml", *options).returncode == 0
    return tmp_path / "policy.yaml"


def metrics(tmp_path, baseline, candidate, *options):
    command = [BINARY, "check", tmp_path / "traffic.jsonl", "--baseline", baseline, "--candidate", candidate]
    command += ["--format", "json", "--data", tmp_path / "data", *options]
    done = subprocess.run(command, env=ENV, capture_output=True, text=True, timeout=120)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)["candidates"][0]["metrics"]


@pytest.mark.parametrize("mode", ["MONITOR", "ENFORCE"])
@pytest.mark.parametrize("scope", ["global", "session"])
def test_the_export_and_the_engine_both_replay_what_was_recorded(tmp_path, mode, scope):
    record(tmp_path / "traffic.jsonl", mode, scope)
    policy = export(tmp_path, "app:governance", "--scope", scope)
    builtin = metrics(tmp_path, "recorded", policy)
    assert (builtin["parity_mismatch_rate"]["count"], builtin["parity_mismatch_rate"]["total"]) == (0, CALLS)
    assert 0 < builtin["denial_rate"]["count"] < CALLS

    engine = "exec:" + shlex.join([sys.executable, "-m", "woulddeny", "engine", "app:make", "--scope", scope])
    against_builtin = metrics(tmp_path, policy, engine, "--mode", mode.lower())
    for name in ("newly_denied_rate", "newly_allowed_rate", "unevaluated_rate"):
        assert (against_builtin[name]["count"], against_builtin[name]["total"]) == (0, CALLS)
    parity = metrics(tmp_path, "recorded", engine, "--deployed", engine)["parity_mismatch_rate"]
    assert (parity["count"], parity["total"]) == (0, CALLS)


def test_another_policy_does_mismatch(tmp_path):
    record(tmp_path / "traffic.jsonl", "MONITOR", "global")
    assert metrics(tmp_path, "recorded", export(tmp_path, "app:hourly"))["parity_mismatch_rate"]["count"] > 0


def test_awkward_values_survive_the_export(tmp_path):
    allowed = app.awkward.policies[0].config["constraints"]["no"]["allowed_values"]
    arguments = [{"no": value} for value in allowed] + [{"no": 7}, {"b: c": "X\ny"}]
    (tmp_path / "traffic.jsonl").write_text("\n".join(json.dumps({"tool": "t", "arguments": a}) for a in arguments))
    policy = export(tmp_path, "app:awkward")
    assert metrics(tmp_path, policy, policy)["denial_rate"]["count"] == 2
