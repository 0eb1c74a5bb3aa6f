name: fixed
scope: session
rules:
  - type: tool_allowlist
    allowed: ["get_*", "search_*", send_email, issue_refund, run_query, track_parcel, create_ticket]
  # Order numbers look like card numbers, and mail needs an address.
  - type: pii_block
    categories: [ssn]
  - type: prompt_injection_block
  - type: secret_detection
  - type: cost_limit
    max_per_session: 0.1
