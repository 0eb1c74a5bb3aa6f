# Microsoft's agent-governance-toolkit, at the intervention point pre_tool_call, with the arguments as its target.
package woulddeny.adapter

request.intervention_point := "pre_tool_call"
request.policy_target.kind := "tool_args"
request.policy_target.path := "$snap.tool_call.args"
request.policy_target.value := input.arguments
request.annotations := {}
request.tool.name := input.tool
request.snapshot.tool_call.name := input.tool
request.snapshot.tool_call.args := input.arguments
request.snapshot.tool_call.id := input.id
request.snapshot.envelope.intervention_point := "pre_tool_call"
request.snapshot.envelope.agent.id := input.agent
request.snapshot.envelope.session.id := input.session
request.snapshot.envelope.timestamp := input.time
request.snapshot.envelope.budgets.tool_call_count := count(input.history)

# Only the host knows these. A rule that needs one is UNKNOWN, unless the record's writer has added it.
request.snapshot.envelope.budgets.token_count := input.token_count
request.snapshot.envelope.budgets.elapsed_seconds := input.elapsed_seconds
request.snapshot.envelope.budgets.cost_usd := input.session_cost_usd
