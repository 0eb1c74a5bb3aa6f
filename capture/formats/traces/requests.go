package traces

import (
	"cmp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// A toolRequest is a call that a model asked for. It may be the only place that has the arguments.
type toolRequest struct {
	id, tool  string
	arguments gjson.Result
}

// flatRequests are the attributes that spell out a request field by field, by how their names start and end.
var flatRequests = []struct{ start, tool, id, arguments string }{
	{"llm.output_messages.", ".tool_call.function.name", ".tool_call.id", ".tool_call.function.arguments"},
	{"gen_ai.completion.", ".name", ".id", ".arguments"},
}

// requests lists what a model's span asks for.
func (s *span) requests() (found []toolRequest) {
	if s.namesTool && s.get("tool.parameters").Str != "null" && !s.has("output.value") {
		return []toolRequest{{tool: s.get("tool.name").Str, arguments: s.get("tool.parameters")}}
	}
	type flatRequest struct {
		stem string
		toolRequest
	}
	var flats []flatRequest
	for name, value := range s.attributes {
		for _, flat := range flatRequests {
			stem, isName := strings.CutSuffix(name, flat.tool)
			if isName && strings.HasPrefix(stem, flat.start) && strings.Contains(stem, ".tool_calls.") {
				asked := toolRequest{s.get(stem + flat.id).Str, value.Str, s.get(stem + flat.arguments)}
				flats = append(flats, flatRequest{stem, asked})
			}
		}
	}
	// The stems differ only in their numbers.
	slices.SortFunc(flats, func(a, b flatRequest) int {
		return cmp.Or(cmp.Compare(len(a.stem), len(b.stem)), cmp.Compare(a.stem, b.stem))
	})
	for _, flat := range flats {
		found = append(found, flat.toolRequest)
	}
	if found != nil {
		return found
	}
	return requestsIn(s.get(modelOutputAttributes...))
}

func requestsIn(output gjson.Result) (found []toolRequest) {
	content := cmp.Or(output.Str, output.Raw)
	mayAsk := strings.Contains(content, "tool") || strings.Contains(content, "function_call")
	if !mayAsk || !reader.IsJSON(content) {
		return nil
	}
	add := func(v gjson.Result) {
		found = append(found, toolRequest{
			id:        reader.First(v, "call_id", "toolCallId", "toolUseId", "id").Str,
			tool:      reader.First(v, "name", "toolName", "function.name").Str,
			arguments: reader.First(v, "arguments", "args", "input", "function.arguments"),
		})
	}
	reader.Walk(gjson.Parse(content), func(v gjson.Result) bool {
		switch v.Get("type").Str {
		case "tool_call", "tool-call", "tool_use", "function_call":
			add(v)
			return true
		}
		if v.Get("toolCallId").Exists() || v.Get("toolUseId").Exists() && v.Get("input").Exists() {
			add(v)
			return true
		}
		calls := v.Get("tool_calls").Array()
		for _, call := range calls {
			add(call)
		}
		return len(calls) > 0
	})
	return found
}

func (c *parsedBatch) addRequests(model *node, s *span) {
	for i, r := range s.requests() {
		if r.tool == "" {
			continue
		}
		asked := parsedSpan{node: node{
			trace: model.trace, parent: model.id, line: model.line, start: model.start, layer: modelRequest,
			callID: hashOrZero(r.id), hasUniqueID: record.IsUniqueID(r.id),
		}}
		// It says all that a call must, should the tool have no span.
		name := s.id + "/" + strconv.Itoa(i)
		call := toolcall.Call{
			ID: cmp.Or(r.id, name), Time: cmp.Or(s.end, s.start), Session: s.trace,
			Server: reader.MCPServer(r.tool), Tool: r.tool, Arguments: reader.Arguments(r.arguments),
		}
		if s.id != "" {
			call.Extra = record.SpanField + toolcall.Text(s.trace+"/"+name) + "}"
		}
		if c.setCall(&asked, call) == nil {
			c.spans = append(c.spans, asked)
		}
	}
}

// A requestKey is what a tool's span and the request for it have in common. The id is 0 if the span has none.
type requestKey struct {
	callID uint64
	tool   int32
}

// joinRequests gives each call of a trace that has no arguments those that the model asked for.
func (f *forest) joinRequests(t trace, calls []int32) {
	if !slices.ContainsFunc(calls, func(at int32) bool { return f.nodes[at].arguments == 0 }) {
		return
	}
	asked := map[requestKey][]int{}
	for i := t.from; i < t.to; i++ {
		if n := &f.nodes[i]; n.layer == modelRequest {
			asked[requestKey{0, n.tool}] = append(asked[requestKey{0, n.tool}], i)
			if n.callID != 0 {
				asked[requestKey{n.callID, n.tool}] = append(asked[requestKey{n.callID, n.tool}], i)
			}
		}
	}
	for _, requests := range asked {
		slices.SortFunc(requests, func(a, b int) int {
			first, second := &f.nodes[a], &f.nodes[b]
			return cmp.Or(cmp.Compare(first.start, second.start), cmp.Compare(first.arguments, second.arguments))
		})
	}
	for _, at := range calls {
		n := &f.nodes[at]
		if n.arguments != 0 {
			continue
		}
		if i, ok := f.latestRequest(asked[requestKey{n.callID, n.tool}], n.start); ok && !f.nodes[i].joined {
			// It goes last, so that what an inner span saw counts before it.
			var last *node
			for sighting := range f.sightings(n) {
				last = sighting
			}
			f.join(last, i)
		}
	}
}

// latestRequest picks the last request before a call's start. There is none if the model asked for different things
// at once, since nothing then tells which of them the call is.
func (f *forest) latestRequest(requests []int, start int64) (at int, ok bool) {
	after := func(time int64) int {
		return sort.Search(len(requests), func(i int) bool { return f.nodes[requests[i]].start > time })
	}
	end := after(start)
	if end == 0 {
		return 0, false
	}
	last := &f.nodes[requests[end-1]]
	first := &f.nodes[requests[after(last.start-1)]]
	return requests[end-1], first.arguments == last.arguments
}
