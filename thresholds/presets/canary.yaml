# Before real sessions are denied. The traffic must record each call's status.
confidence: 0.95
min_samples: 100
checks:
  - {metric: false_positive_rate, max: 2%}
  - {metric: denial_rate, max: 5%}
  - {metric: session_denial_rate, max: 15%}
  - {metric: protocol_error_rate, max: 2%}
  - {metric: latency_p95_delta_ms, max: 5}
  - {metric: cost_delta, max: 5%}
