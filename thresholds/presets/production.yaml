# Before every session is enforced. If you name it, the traffic must record status and task_success.
confidence: 0.99
min_samples: 500
checks:
  - {metric: false_positive_rate, max: 1%}
  - {metric: unjustified_denial_rate, max: 5%}
  - {metric: broken_task_rate, max: 2%}
  - {metric: protocol_error_rate, max: 1%}
  - {metric: latency_p95_delta_ms, max: 2}
  - {metric: latency_p99_delta_ms, max: 10}
  - {metric: cost_delta, max: 5%}
  - {metric: session_time_delta, max: 10%}
  - {metric: harmful_newly_allowed, max: 0}
  - {metric: broken_tools, max: 0}
  - {metric: suspect_rules, max: 0}
  - {metric: untested_loosenings, max: 0}
