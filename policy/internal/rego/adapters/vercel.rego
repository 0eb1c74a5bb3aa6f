# The default input of opaPolicy in Vercel's AI SDK.
package woulddeny.adapter

request.tool.name := input.tool
request.args := input.arguments

# A rule that needs one of these is UNKNOWN, unless the record's writer has added it.
request.messages := input.messages
request.runtimeContext := input.runtimeContext
