package traces

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

const logRecordsDoubt = "a trace shows its tool calls only in log records, which are not read; export its spans too"

// logsRequest reports whether the body of a log record, as AWS keeps them, has a model that asks for a tool.
func logsRequest(body gjson.Result) bool {
	isCall := func(r toolRequest) bool { return r.tool != "" && !hasAnyPrefix(r.tool, answerTools) }
	for _, message := range body.Get("output.messages").Array() {
		if slices.ContainsFunc(requestsIn(reader.First(message, "content.message", "content")), isCall) {
			return true
		}
	}
	return false
}

// doubtLogRecords is for a trace that gave no call.
func (f *forest) doubtLogRecords(t trace) {
	if slices.ContainsFunc(f.nodes[t.from:t.to], func(n node) bool { return n.logsRequest }) {
		f.out.Doubt(logRecordsDoubt)
	}
}
