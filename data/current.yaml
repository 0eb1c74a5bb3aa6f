name: current
rules:
  - type: tool_blocklist
    blocked: ["delete_*"]
