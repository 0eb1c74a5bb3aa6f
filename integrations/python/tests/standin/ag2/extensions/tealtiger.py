"""A small enforcer with TealTiger's surface, following docs/policies.md for some rule types. Its patterns are toys."""

import asyncio
import re
import time
import uuid
from enum import Enum
from fnmatch import fnmatchcase
from types import SimpleNamespace as Bag

from ag2.events import ToolErrorEvent
from ag2.middleware import BaseMiddleware

PII_PATTERNS = {"badge": re.compile(r"badge-\d{4}", re.IGNORECASE)}
SECRET_PATTERNS = [re.compile("open'sesame")]
INJECTION_PATTERNS = {"bossy": [Bag(technique="bossy", name="obey", pattern=re.compile("(?i)obey me"), confidence=0.9)]}
GovernanceMode = Enum("GovernanceMode", {name: name for name in ("OBSERVE", "MONITOR", "ENFORCE")})


def rule(kind, **config):
    return Bag(type=kind, config=config)


class TealTigerMiddleware:
    def __init__(self, policies=(), mode="ENFORCE", budget_limit=float("inf"), cost_per_call=0.002, on_decision=None):
        self.policies, self.mode = list(policies), GovernanceMode(mode)
        self.budget_limit, self.cost_per_call = budget_limit, cost_per_call
        self.on_decision, self.on_receipt = on_decision, None
        self._policy_digest = "0012345678e90123"
        self.reset()

    def reset(self):
        self.total_cost, self._frozen_agents, self.slots = 0.0, set(), []

    def freeze(self, agent):
        self._frozen_agents.add(agent)

    def __call__(self, event, context):
        return Turn(self, getattr(context.dependencies.get("agent"), "name", None))


class Turn(BaseMiddleware):
    def __init__(self, owner, agent):
        self.owner, self.agent = owner, agent

    def configs(self, kind):
        return [r.config for r in self.owner.policies if r.type == kind]

    def objections(self, tool, text):
        if self.agent in self.owner._frozen_agents:
            yield "AGENT_FROZEN", 100
        if self.owner.total_cost >= self.owner.budget_limit:
            yield "BUDGET_EXCEEDED", 70
        for r in self.owner.policies:
            if r.type == "tool_blocklist" and any(fnmatchcase(tool, glob) for glob in r.config["blocked"]):
                yield "TOOL_BLOCKED", 80
            if r.type == "pii_block" and PII_PATTERNS["badge"].search(text):
                yield "PII_DETECTED:badge", 90
            if r.type == "secret_detection" and SECRET_PATTERNS[0].search(text):
                yield "SECRET_DETECTED", 95
            if r.type == "prompt_injection_block" and INJECTION_PATTERNS["bossy"][0].pattern.search(text):
                yield "PROMPT_INJECTION:bossy/obey", 95

    def announce(self, action, codes, risk):
        said = Bag(action=action, reason_codes=codes, risk_score=risk, mode=self.owner.mode.value)
        said.decision_id, said.evaluation_time_ms = uuid.uuid4().hex, 0.01
        if self.owner.on_decision:
            self.owner.on_decision(said)
        return said

    def sign(self, said):
        if self.owner.on_receipt:
            self.owner.on_receipt(Bag(decision_id=said.decision_id, receipt_id="for-" + said.decision_id))

    async def on_turn(self, proceed, *args):
        return "frozen" if self.agent in self.owner._frozen_agents else await proceed(*args)

    async def on_tool_execution(self, proceed, call, context):
        owner, enforcing, waits = self.owner, self.owner.mode.value == "ENFORCE", []
        objection = next(self.objections(call.name, str(call.serialized_arguments)), None)
        for limit in self.configs("rate_limit"):
            if not objection and len(owner.slots) >= limit["max_calls"]:
                pause = owner.slots[-limit["max_calls"]] + limit["window_seconds"] - time.monotonic()
                if pause > 0 and enforcing and limit["on_exceeded"] == "wait":
                    waits.append(f"RATE_LIMIT_WAIT:{pause:.3f}s")
                    await asyncio.sleep(pause)
                elif pause > 0:
                    objection = "RATE_LIMIT_EXCEEDED", 70
        if objection:
            said = self.announce("DENY", [objection[0]], objection[1])
        else:
            said = self.announce("ALLOW", ["POLICY_ALLOW", *waits], 0)
        if objection and enforcing:
            self.sign(said)
            return ToolErrorEvent("refused")
        owner.total_cost += owner.cost_per_call
        if self.configs("rate_limit"):
            owner.slots.append(time.monotonic())
        answer = await proceed(call, context)
        self.sign(said)
        part = answer.result.parts[0]
        if self.configs("output_scan") and PII_PATTERNS["badge"].search(getattr(part, "content", "")):
            part.content = "(removed)"
            self.sign(self.announce("ALLOW", ["OUTPUT_PII_DETECTED:badge", "OUTPUT_REDACTED"], 60))
        return answer
