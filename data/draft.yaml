name: draft
scope: session
rules:
  - type: tool_allowlist
    allowed: ["get_*", "search_*", send_email, issue_refund, run_query]
  - type: pii_block
  - type: prompt_injection_block
  - type: secret_detection
  - type: cost_limit
    max_per_session: 0.012
