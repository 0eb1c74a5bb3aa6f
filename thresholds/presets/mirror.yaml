# For `mirror`. The rates are the new server's, and a delta is the new server's minus the old one's.
confidence: 0.95
checks:
  - {metric: protocol_error_rate, max: 5%}
  - {metric: protocol_error_rate_delta, max: 5%}
  - {metric: tool_error_rate_delta, max: 10%}
  - {metric: tool_latency_p50_delta_ms, max: 100}
  - {metric: tool_latency_p95_delta_ms, max: 250}
  # A mirror sends only handles that the server has just issued. These two are left out if no call sends one.
  - {metric: continuity_failure_rate, max: 0}
  - {metric: unknown_handle_rate, max: 0}
