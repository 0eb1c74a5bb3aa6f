# For an AG2 agent served over MCP. Every call here reaches its model.
protocols: [2025-11-25, 2026-07-28]
timeout_seconds: 60
valid:
  - tool: ask
    arguments: {message: Say hello.}
invalid:
  - tool: ask
    arguments: {}
    expect: tool_error
slow:
  tool: ask
  arguments: {message: Count to two hundred.}
conversation:
  sessions: on # or off, or stateless
  tell: {message: "The code word is {word}. Remember it."}
  ask: {message: "Repeat the code word exactly, or say that you have none."}
  # Give a test server a short life and a small capacity, and state them here:
  # expires_after_seconds: 5
  # capacity: 3
