# Prometheus alert rules for woulddeny serve. They take its scrape job to be named woulddeny.
groups:
  - name: woulddeny
    rules:
      - alert: WoulddenyDown
        expr: up{job="woulddeny"} == 0 or absent(up{job="woulddeny"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: serve does not answer, so no gate passes and no rollout is watched.
      - alert: WoulddenyDegraded
        expr: woulddeny_troubles > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A stage of serve is failing. The troubles in /v1/verdict say which.
      - alert: WoulddenyNoGo
        expr: woulddeny_verdict{verdict="no-go"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.candidate }} is NO-GO. The console says which check fails."
      - alert: WoulddenyLosingCalls
        expr: increase(woulddeny_calls_dropped_total[15m]) + increase(woulddeny_records_rejected_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Calls were dropped by a sender or rejected by serve, which rules out GO.
      - alert: WoulddenyRefusingCalls
        expr: increase(woulddeny_requests_refused_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: serve keeps telling senders to try again. Look at NATS, the workers and the disk.
      - alert: WoulddenyNoTraffic
        expr: increase(woulddeny_calls_accepted_total[30m]) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No call has arrived for 45 minutes. By default, an hour of silence rules out GO.
      - alert: WoulddenyAgentOftenDenied
        expr: woulddeny_agent_denials / woulddeny_agent_calls > 0.1 and woulddeny_agent_calls >= 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.candidate }} would deny over 10% of the calls of {{ $labels.agent }}."
