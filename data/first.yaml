rules:
  - {type: tool_allowlist, allowed: ["get_*", "search_*", send_email, issue_refund, run_query]}
