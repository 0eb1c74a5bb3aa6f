"""The application that the command line is pointed at."""

import os
import re

from ag2.extensions.tealtiger import TealTigerMiddleware, rule

if os.environ.get("APP_IS_NOISY"):
    print("starting up")
    os.write(1, b"from a C library\n")


def make(mode="ENFORCE"):
    made = TealTigerMiddleware(
        [
            rule("tool_blocklist", blocked=["drop_*"]),
            rule("pii_block", categories=["badge"]),
            rule("secret_detection"),
            rule("prompt_injection_block", techniques=["bossy"], confidence_threshold=0.7),
            rule("output_scan", categories=["badge"], scan_secrets=False),
        ],
        mode=mode,
        budget_limit=3,
        cost_per_call=0.1,
        on_decision=lambda decision: print("the user's callback"),
    )
    made.freeze("intern")
    return made


governance = make()
budget = TealTigerMiddleware(budget_limit=1, cost_per_call=1)
hourly = TealTigerMiddleware(
    [rule("rate_limit", max_calls=1, window_seconds=3600, tool=None, on_exceeded="wait", max_wait_seconds=float("inf"))]
)
awkward = TealTigerMiddleware(
    [
        rule(
            "arg_validation",
            tool="*",
            constraints={
                "no": {"allowed_values": ["007", 1e-05, None, True, "it's\n\"é😀\\\u2028", {"a": []}]},
                "b: c": {"blocked_patterns": [re.compile("(?i)x.y", re.DOTALL)]},
            },
        )
    ]
)
