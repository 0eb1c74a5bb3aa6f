# For the Go SDK's conformance/everything-server.
protocols: [2025-11-25, 2026-07-28]
valid:
  - tool: test_simple_text
  - tool: json_schema_2020_12_tool
    arguments: {name: Ada, contactMethod: phone, phone: "555"}
invalid:
  - tool: json_schema_2020_12_tool
    arguments: {name: 7}
    expect: tool_error
failing:
  - tool: test_error_handling
    expect: tool_error
round_trip:
  tool: test_input_required_result_elicitation
  answer: {name: Ada}
slow:
  tool: test_tool_with_progress
cancel_after_seconds: 0.03
