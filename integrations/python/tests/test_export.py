import re

import pytest
from ag2.extensions.tealtiger import TealTigerMiddleware, rule
from support import cli

from woulddeny.errors import UsageError
from woulddeny.export import pattern_text, policy_of


def test_export_writes_only_the_policy():
    out = cli("export", "app:governance").stdout
    assert out.startswith("name: 'governance'\nlive_digest: '0012345678e90123'\nscope: 'global'\n")
    for line in ("budget_limit: 3", "frozen_agents: ['intern']", r"badge: '(?i)badge-\d{4}'", "'open''sesame'"):
        assert line in out


def test_options(tmp_path):
    assert cli("export", "app:make", "--scope", "session", "--name", "n", "-o", tmp_path / "p").stdout == ""
    assert re.match("name: 'n'\n.*\nscope: 'session'\n", (tmp_path / "p").read_text())


def test_flags_go_inline():
    assert pattern_text(re.compile("(?i)a.b", re.DOTALL | re.ASCII)) == "(?ais)a.b"
    assert pattern_text(re.compile("(?i:a)b")) == "(?i:a)b"


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (rule("telepathy"), "rule 1 has the type 'telepathy'"),
        (rule("secret_detection", decode=True), "unknown key 'decode'"),
        (rule("pii_block"), "lacks categories"),
        (rule("pii_block", categories=["iban"]), "never looks for: 'iban'"),
        (rule("arg_validation", tool="*", constraints={"a": {"maximum": 1}}), "unknown check 'maximum'"),
        (rule("arg_validation", tool="*", constraints={"a": {"allowed_values": [b"x"]}}), "cannot"),
        (rule("rate_limit", max_calls=1, window_seconds=1, on_exceeded="wait"), "needs max_wait_seconds"),
    ],
)
def test_what_cannot_be_exported_is_an_error(bad, message):
    with pytest.raises(UsageError, match=message):
        policy_of(TealTigerMiddleware([bad]), "p", "global")


@pytest.mark.parametrize("target", ["app", "nowhere:x", "app:nothing", "app:re", "app:rule"])
def test_a_wrong_target_is_explained(target):
    done = cli("export", target)
    assert (done.returncode, done.stdout) == (2, "")
    assert target in done.stderr and "Traceback" not in done.stderr
