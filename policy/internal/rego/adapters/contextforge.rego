# ContextForge's OPA plugin, at the hook tool_pre_invoke. The plugin sends no user, address or headers.
package woulddeny.adapter

request.kind := "tool_pre_invoke"
request.mode := "input"
request.payload.name := input.tool
request.payload.args := input.arguments
request.user := "none"
request.request_ip := "none"
request.headers := {}
request.context := {}
