package traces

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/message"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// history lists the messages that a model or an agent was given.
func (s *span) history(l layer) []gjson.Result {
	if flat := s.flatHistory(); flat != nil {
		return flat
	}
	input := s.get(modelInputAttributes...)
	if !input.Exists() && (l == agentSpan || s.kind() == "CHAIN") {
		input = s.get(stepInputAttributes...)
	}
	if !hasAnyPrefix(input.Str, []string{"{", "["}) && input.Type != gjson.JSON {
		if input.Str == "" || s.kind() != "AGENT" || reader.Arguments(input) == reader.Unknown {
			return nil
		}
		return []gjson.Result{messageOf("user", input.Raw, "")}
	}
	input = decoded(input)
	if input.IsObject() {
		input = reader.First(input, "messages", "contents", "inputs.messages", "input")
	}
	if !input.Get("0").IsObject() {
		return nil
	}
	return input.Array()
}

// decoded is the JSON that a string holds, and any other value as it is.
func decoded(v gjson.Result) gjson.Result {
	if hasAnyPrefix(v.Str, []string{"{", "["}) && reader.IsJSON(v.Str) {
		return gjson.Parse(v.Str)
	}
	return v
}

// messageOf makes a message. More is further members, each after a comma.
func messageOf(role, content, more string) gjson.Result {
	return gjson.Parse(`{"role":` + string(toolcall.Text(role)) + `,"content":` + cmp.Or(content, "null") + more + `}`)
}

// flatMessages are the attributes that spell out messages field by field, by what stands around the number.
var flatMessages = []struct{ before, after, firstCall string }{
	{"llm.input_messages.", ".message.", "tool_calls.0.tool_call.function.name"},
	{"gen_ai.prompt.", ".", "tool_calls.0.name"},
}

func (s *span) flatHistory() (messages []gjson.Result) {
	for _, flat := range flatMessages {
		for i := 0; ; i++ {
			stem := flat.before + strconv.Itoa(i) + flat.after
			role := s.get(stem + "role").Str
			if role == "" {
				break
			}
			var more string
			if id := s.get(stem + "tool_call_id"); id.Exists() {
				more = `,"tool_call_id":` + id.Raw
			} else if s.has(stem + flat.firstCall) {
				more = `,"tool_calls":[{}]`
			}
			messages = append(messages, messageOf(role, s.flatContent(stem), more))
		}
		if messages != nil {
			return messages
		}
	}
	return nil
}

func (s *span) flatContent(stem string) string {
	if content := s.get(stem + "content"); content.Exists() {
		if parts := decoded(content); parts.Get("0.type").Exists() { // OpenLLMetry prints a list of parts
			return parts.Raw
		}
		return content.Raw
	}
	var texts []string
	for i := 0; s.has(stem + "contents." + strconv.Itoa(i) + ".message_content.type"); i++ {
		texts = append(texts, cmp.Or(s.get(stem+"contents."+strconv.Itoa(i)+".message_content.text").Raw, `""`))
	}
	return "[" + strings.Join(texts, ",") + "]"
}

// addHistory takes what a span's history has after its last call: the results, and the person's words.
func (c *parsedBatch) addHistory(model *node, s *span) {
	messages := s.history(model.layer)
	child := node{trace: model.trace, parent: model.id, line: model.line, start: model.start}
	var words string
	for _, m := range slices.Backward(messages) {
		events := message.Events(fieldsOf(m))
		if slices.ContainsFunc(events, func(e message.Event) bool { return e.Kind == message.Called }) {
			break
		}
		words = reader.JoinRequests(wordsOf(m), words)
		for _, e := range events {
			if c.isFile && e.Kind == message.Answered {
				child.layer, child.callID = modelResult, hashOrZero(e.ID)
				text := encodeResult(e.Status, reader.Result(e.Value))
				c.spans = append(c.spans, parsedSpan{node: child, call: text})
			}
		}
	}
	if words == "" {
		return
	}
	opening := slices.IndexFunc(messages, func(m gjson.Result) bool { return wordsOf(m) != "" })
	child.layer, child.callID, child.arguments = personsWords, hashOrZero(words), hashOrZero(wordsOf(messages[opening]))
	c.spans = append(c.spans, parsedSpan{node: child, call: words})
}

// fieldsOf is a message without the wrapper in which LangChain writes one.
func fieldsOf(m gjson.Result) gjson.Result {
	if inner := m.Get("kwargs"); inner.IsObject() {
		return inner
	}
	return m
}

func wordsOf(m gjson.Result) string {
	if m = fieldsOf(m); message.Role(m) != "user" {
		return ""
	}
	return message.Request(reader.First(m, "content", "parts"))
}
