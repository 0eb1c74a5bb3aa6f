# Go passes and no-go aborts the rollout. Inconclusive meets neither condition, which pauses it for a person.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: woulddeny
spec:
  args:
    - name: url
      value: http://woulddeny:7878
    - name: token
      valueFrom:
        secretKeyRef: {name: woulddeny, key: gate-token}
  metrics:
    - name: verdict
      successCondition: result == "go"
      failureCondition: result == "no-go"
      provider:
        web:
          url: "{{args.url}}/v1/gates/argo"
          timeoutSeconds: 10
          headers:
            - key: Authorization
              value: "Bearer {{args.token}}"
          jsonPath: "{$.verdict}"
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: agent
spec:
  workloadRef: {apiVersion: apps/v1, kind: Deployment, name: agent}
  selector:
    matchLabels: {app: agent}
  strategy:
    canary:
      steps:
        - setWeight: 10
        - pause: {duration: 1h}
        - analysis:
            templates:
              - templateName: woulddeny
            args:
              # The controller makes the request, so the name needs its namespace.
              - {name: url, value: "http://woulddeny.default.svc:7878"}
