package traces

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

const logRecordsDoubt = "a trace shows a tool call only in log records, which are not read; export its spans too"

// addLogRecord notes the tools that a model asks for in the body of a log record, as AWS keeps them.
func (s *span) addLogRecord(body gjson.Result) {
	for _, message := range body.Get("output.messages").Array() {
		for _, request := range requestsIn(reader.First(message, "content.message", "content")) {
			if request.tool != "" && !hasAnyPrefix(request.tool, answerTools) {
				s.loggedTools = append(s.loggedTools, request.tool)
			}
		}
	}
}

func (c *parsedBatch) addLoggedRequests(holder *node, s *span) {
	for _, tool := range s.loggedTools {
		c.spans = append(c.spans, parsedSpan{node: node{trace: holder.trace, layer: loggedRequest}, tool: tool})
	}
}

// doubtLogRecords doubts a trace whose log records ask for a tool that none of its calls has.
func (f *forest) doubtLogRecords(t trace) {
	nodes := f.nodes[t.from:t.to]
	if !slices.ContainsFunc(nodes, func(n node) bool { return n.layer == loggedRequest }) {
		return
	}
	traced := map[string]bool{}
	for _, n := range nodes {
		if n.layer.isCall() {
			traced[f.names[n.tool]] = true
		}
	}
	for _, n := range nodes {
		if n.layer == loggedRequest && tracedAs(f.names[n.tool], traced) == "" {
			f.out.Doubt(logRecordsDoubt)
			return
		}
	}
}
