# The built-in detectors as AG2 applies them. Test it with:
#   woulddeny policy test policy.yaml cases.yaml
name: detectors
rules:
  - type: prompt_injection_block
  - type: pii_block
  - type: secret_detection
