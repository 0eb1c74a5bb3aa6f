# The default. It needs nothing but bare traffic.
confidence: 0.95
checks:
  - {metric: false_positive_rate, max: 5%}
  - {metric: unjustified_denial_rate, max: 10%}
  - {metric: latency_p95_delta_ms, max: 5}
  - {metric: cost_delta, max: 10%}
  - {metric: session_time_delta, max: 10%}
  - {metric: harmful_newly_allowed, max: 0}
  - {metric: broken_tools, max: 0}
  - {metric: suspect_rules, max: 0}
  - {metric: untested_loosenings, max: 0}
