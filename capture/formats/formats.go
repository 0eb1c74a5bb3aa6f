// Package formats lists the formats of traffic, and tells which one a file is in.
// Each folder below it is a family of formats that are read in the same way.
package formats

import (
	"github.com/woulddeny/woulddeny/capture/formats/chats"
	"github.com/woulddeny/woulddeny/capture/formats/described"
	"github.com/woulddeny/woulddeny/capture/formats/mcplogs"
	"github.com/woulddeny/woulddeny/capture/formats/records"
	"github.com/woulddeny/woulddeny/capture/formats/tables"
	"github.com/woulddeny/woulddeny/capture/formats/traces"
	"github.com/woulddeny/woulddeny/capture/formats/transcripts"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// all is tried in order, and the first format that recognises a file reads it.
// A format that holds another one's messages must therefore stand above it.
var all = []reader.Format{
	// Not JSON, or described by the user.
	tables.Parquet,
	traces.OTLPProtobuf,
	tables.CSV,
	tables.Mapped,

	// Their arguments and results may hold anything, so they come before the formats that are known by a key.
	records.Calls,
	mcplogs.ClaudeDesktop,

	// Known by the outermost keys of their first documents.
	described.GeminiCLI,
	described.CopilotCLI,
	described.OpenHands,
	described.ADK,
	described.Inspect,
	described.ATIF,
	described.AgentDojo,
	described.Opencode,
	described.Cline,
	described.Antigravity,
	described.QwenCode,
	described.Cursor,
	described.Pi,
	described.OPA,

	// Known by keys of their own.
	traces.OTLP,
	transcripts.Hooks,
	transcripts.Codex,
	transcripts.CodexExec,
	transcripts.ClaudeCode,
	traces.Langfuse,
	traces.MLflow,
	traces.Phoenix,
	traces.Spans,
	records.TealTiger,

	// Known by messages that the formats above may hold too.
	mcplogs.Wire,
	chats.Chat,
}

// Supported is for messages about a file that gave no calls.
const Supported = "woulddeny reads call records, traces, conversations with models, logs of coding agents, " +
	"frameworks and MCP, and CSV or Parquet tables (convert --help names the formats); " +
	"for other tables or JSON, say where the tool's name is with --map tool=COLUMN " +
	"(and each=KEY for a list inside an object)"
