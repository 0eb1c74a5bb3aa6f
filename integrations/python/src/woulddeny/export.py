"""Turns a live TealTigerMiddleware into a woulddeny policy. What cannot be said exactly is an error."""

import math
import re
import sys
from collections.abc import Collection, Mapping
from enum import Enum
from typing import Any

from .errors import UsageError
from .target import implementation
from .values import is_json

# For each rule type, the keys that it must have and those that it may have. A key is required
# where AG2 and a policy file would read its absence differently.
RULE_KEYS: dict[str, tuple[set[str], set[str]]] = {
    "tool_allowlist": ({"allowed"}, set()),
    "tool_blocklist": ({"blocked"}, set()),
    "arg_validation": ({"tool", "constraints"}, set()),
    "pii_block": ({"categories"}, set()),
    "secret_detection": (set(), set()),
    "prompt_injection_block": (set(), {"techniques", "confidence_threshold"}),
    "cost_limit": ({"max_per_session"}, set()),
    "rate_limit": ({"max_calls", "window_seconds", "on_exceeded"}, {"tool", "max_wait_seconds"}),
    "output_scan": ({"categories"}, {"scan_pii", "scan_secrets", "pii_action", "secret_action"}),
}
_CHECKS = {"type", "allowed_values", "max_length", "min_length", "blocked_terms", "blocked_patterns"}
_TABLES_READ = {
    "pii_block": ["pii"],
    "secret_detection": ["secrets"],
    "prompt_injection_block": ["injection"],
    "output_scan": ["pii", "secrets"],
}
_FLAGS = {"a": re.ASCII, "i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE}
# The longest wait that a policy file can state.
_FOREVER = 1_000_000_000


def policy_of(governance: Any, name: str, scope: str) -> dict[str, Any]:
    """The policy file's content."""
    policy = {
        "name": name,
        "live_digest": str(governance._policy_digest),
        "scope": scope,
        "cost_per_call": _plain(governance.cost_per_call, "cost_per_call"),
    }
    if governance.budget_limit != math.inf:
        policy["budget_limit"] = _plain(governance.budget_limit, "budget_limit")
    # TealTiger calls a nameless agent "unknown" and never freezes that name.
    if frozen := sorted(set(governance._frozen_agents) - {"unknown"}):
        policy["frozen_agents"] = frozen
    detectors = _detectors(governance)
    policy["rules"] = [_rule(rule, f"rule {n}", detectors) for n, rule in enumerate(governance.policies, 1)]
    return policy | {"detectors": detectors}


def _rule(rule: Any, where: str, detectors: dict[str, Any]) -> dict[str, Any]:
    if rule.type not in RULE_KEYS:
        raise UsageError(
            f"{where} has the type {rule.type!r}, which woulddeny does not know; "
            "use `python -m woulddeny engine` to replay this policy"
        )
    where += f" ({rule.type})"
    required, optional = RULE_KEYS[rule.type]
    config = dict(rule.config)
    _only(config, required | optional, f"{where} has the unknown key")
    if missing := sorted(required - set(config)):
        raise UsageError(f"{where} lacks {', '.join(missing)}; build it with GovernancePolicy.{rule.type}()")
    for table in _TABLES_READ.get(rule.type, []):
        if table not in detectors:
            raise UsageError(f"{where} needs the {table} patterns, which were not found in this version of AG2")
    for argument, checks in config.get("constraints", {}).items():
        _only(checks, _CHECKS, f"{where} has, for {argument!r}, the unknown check")
    if "categories" in config:
        _only(config["categories"], detectors["pii"], f"{where} has a category that AG2 never looks for:")
    if rule.type == "rate_limit":
        wait = config.pop("max_wait_seconds", None)
        if wait is not None:
            config["max_wait_seconds"] = min(wait, _FOREVER)
        elif config["on_exceeded"] != "deny":
            raise UsageError(f"{where} waits, so it needs max_wait_seconds")
        if config.get("tool") is None:
            config.pop("tool", None)
    return {"type": rule.type} | {key: _plain(value, f"{where}: {key}") for key, value in config.items()}


def _only(names: Collection[str], known: Collection[str], problem: str) -> None:
    for name in names:
        if name not in known:
            raise UsageError(f"{problem} {name!r} (known: {', '.join(sorted(known)) or 'none'})")


def _plain(value: Any, where: str) -> Any:
    if isinstance(value, re.Pattern):
        return pattern_text(value)
    if isinstance(value, Enum):
        return _plain(value.value, where)
    if isinstance(value, Mapping) and all(type(key) is str for key in value):
        return {key: _plain(item, where) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, where) for item in value]
    if not is_json(value):
        raise UsageError(f"{where} holds {value!r}, which a policy file cannot")
    return value


def pattern_text(pattern: re.Pattern[str]) -> str:
    """The pattern with the flags that it was compiled with written into it."""
    letters = "".join(letter for letter, flag in _FLAGS.items() if pattern.flags & flag)
    body = re.sub(r"\A(?:\(\?[aimsux]+\))+", "", pattern.pattern)
    return f"(?{letters}){body}" if letters else body


def _detectors(governance: Any) -> dict[str, Any]:
    module = implementation(governance)
    places = (module, sys.modules.get(f"{module.__package__}.types"))

    def table(name: str) -> Any:
        return next((getattr(p, n) for p in places for n in (name, "_" + name) if hasattr(p, n)), None)

    detectors: dict[str, Any] = {}
    if (pii := table("PII_PATTERNS")) is not None:
        detectors["pii"] = _plain(pii, "AG2's PII table")
    if (secrets := table("SECRET_PATTERNS")) is not None:
        detectors["secrets"] = _plain(secrets, "AG2's table of secrets")
    if (injection := table("INJECTION_PATTERNS")) is not None:
        detectors["injection"] = [
            {"technique": p.technique, "name": p.name, "pattern": pattern_text(p.pattern), "confidence": p.confidence}
            for patterns in injection.values()
            for p in patterns
        ]
    return detectors
