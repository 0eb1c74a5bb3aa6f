package traces

// Where each instrumentation keeps the fields of a call. The first attribute that a span has counts.
var (
	kindAttributes = []string{
		"openinference.span.kind",
		"langsmith.span.kind",
		"traceloop.span.kind",
		"langfuse.observation.type",
		"mlflow.spanType",
	}
	sessionAttributes = []string{
		"gen_ai.conversation.id",
		"session.id",
		"langfuse.session.id",
		"gcp.vertex.agent.session_id",
		"ai.telemetry.metadata.sessionId",
		"gen_ai.session.id",
		"traceloop.association.properties.session_id",
		"traceloop.association.properties.conversation_id",
		"traceloop.association.properties.thread_id",
		"langsmith.metadata.session_id",
		"langsmith.metadata.thread_id",
		"langfuse.observation.metadata.thread_id",
	}
	agentAttributes = []string{
		"gen_ai.agent.name",
		"agent.name",
		"agent_name",
		"ai.telemetry.functionId",
	}
	callIDAttributes = []string{
		"gen_ai.tool.call.id",
		"ai.toolCall.id",
		"tool_call.id",
		"tool.id",
	}
	toolAttributes = []string{
		"gen_ai.tool.name",
		"ai.toolCall.name",
		"tool.name",
		"mcp.tool.name",
		"traceloop.entity.name",
	}
	argumentsAttributes = []string{
		"gen_ai.tool.call.arguments",
		"gcp.vertex.agent.tool_call_args",
		"tool_arguments",
		"ai.toolCall.args",
		"ai.toolCall.input",
		"input.value",
		"traceloop.entity.input",
		"gen_ai.tool.input",
		"gen_ai.tool.arguments",
		"langfuse.observation.input",
		"mlflow.spanInputs",
	}
	resultAttributes = []string{
		"gen_ai.tool.call.result",
		"gcp.vertex.agent.tool_response",
		"tool_response",
		"ai.toolCall.result",
		"ai.toolCall.output",
		"output.value",
		"traceloop.entity.output",
		"gen_ai.tool.output",
		"langfuse.observation.output",
		"mlflow.spanOutputs",
	}
	modelInputAttributes = []string{
		"gen_ai.input.messages", "ai.prompt.messages", "gcp.vertex.agent.llm_request",
	}
	stepInputAttributes   = []string{"input.value", "mlflow.spanInputs", "langfuse.observation.input"}
	modelOutputAttributes = []string{"gen_ai.output.messages", "ai.response.toolCalls"}
	serverAttributes      = []string{"mcp.server.name", "fastmcp.server.name"}
	principalAttributes   = []string{"enduser.id", "user.id", "traceloop.association.properties.user_id"}
	methodAttributes      = []string{"mcp.method.name", "rpc.method"}
	errorCodeAttributes   = []string{"rpc.response.status_code", "rpc.jsonrpc.error_code", "error.type"}
)

// namePrefixes stand before the tool's name in the name of a span.
var namePrefixes = []string{"execute_tool", "tools/call", "running tool:"}
