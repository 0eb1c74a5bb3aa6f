# Before real sessions are denied. If you name it, the traffic must record each call's status.
confidence: 0.95
min_samples: 100
checks:
  - {metric: false_positive_rate, max: 2%}
  - {metric: unjustified_denial_rate, max: 5%}
  - {metric: unjustified_session_denial_rate, max: 15%}
  - {metric: protocol_error_rate, max: 2%}
  - {metric: latency_p95_delta_ms, max: 5}
  - {metric: cost_delta, max: 5%}
  - {metric: session_time_delta, max: 10%}
  - {metric: harmful_newly_allowed, max: 0}
  - {metric: broken_tools, max: 0}
  - {metric: suspect_rules, max: 0}
  - {metric: untested_loosenings, max: 0}
