# For `rollout start`. A check that fails sets off a rollback; one without data does nothing.
confidence: 0.95
checks:
  - {metric: false_positive_rate, max: 2%}
  - {metric: denial_rate, max: 10%}
  - {metric: protocol_error_rate, max: 2%}
  - {metric: continuity_failure_rate, max: 1%}
  - {metric: unknown_handle_rate, max: 5%}
  - {metric: receipt_loss_rate, max: 1%}
  - {metric: cost_anomaly_rate, max: 10%}
  # Canary against control.
  - {metric: tool_error_rate_delta, max: 2%}
  - {metric: handoff_rate_delta, max: 5%}
  - {metric: task_completion_rate_delta, min: -5%}
  - {metric: tool_latency_p95_delta_ms, max: 250}
  - {metric: session_cost_delta, max: 25%}
