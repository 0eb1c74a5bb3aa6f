# Flagger cannot set a header, so the gate token is the password in the URL. It can read nothing but the verdict.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  name: agent
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: agent}
  service: {port: 8080}
  analysis:
    interval: 1m
    threshold: 5
    stepWeight: 10
    maxWeight: 50
    webhooks:
      - name: woulddeny says go
        type: confirm-promotion
        url: http://flagger:GATE_TOKEN@woulddeny.default.svc:7878/v1/gates/flagger/confirm-promotion
        timeout: 10s
      - name: woulddeny says no-go
        type: rollback
        url: http://flagger:GATE_TOKEN@woulddeny.default.svc:7878/v1/gates/flagger/rollback
        timeout: 10s
