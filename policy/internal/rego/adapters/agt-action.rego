# The flat input of agent-governance-toolkit's older policies. A call has no output before it runs.
package woulddeny.adapter

request.action := input.tool
request.params := input.arguments
request.output := ""
request.context.agent.id := input.agent
request.context.session.id := input.session
