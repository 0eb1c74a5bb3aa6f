image: {repository: woulddeny, tag: local}
secret: woulddeny
nats:
  url: nats://nats:4222
candidates: [new.yaml]
baseline: current.yaml
files:
  current.yaml: |
    rules:
      - {type: tool_blocklist, blocked: ["delete_*"]}
  new.yaml: |
    rules:
      - {type: tool_blocklist, blocked: ["delete_*", export_customers]}
