package traces

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// addEvent takes an event of a span. Strands keeps all content in events, each with one message or with all of them.
func (s *span) addEvent(name string, event *span) {
	switch role, isMessage := strings.CutSuffix(strings.TrimPrefix(name, "gen_ai."), ".message"); {
	case name == "gen_ai.client.inference.operation.details":
		for key, value := range event.attributes {
			s.setDefault(key, value)
		}
	case name == "gen_ai.choice" && event.has("message"):
		s.choice = messageOf("assistant", decoded(event.get("message")).Raw, "")
	case isMessage && event.has("content"):
		content := decoded(event.get("content"))
		if content.Get("0.toolResult").Exists() {
			role = "user" // as in Bedrock's messages, which these are
		}
		s.messages = append(s.messages, messageOf(role, content.Raw, "").Raw)
	}
}

// strandsSpan takes a tool's arguments and result out of the messages in which Strands wraps them.
// MLflow and Langfuse move those from the events to the span's input and output.
func strandsSpan(s *span) {
	if s.messages != nil {
		s.setDefault("gen_ai.input.messages", gjson.Parse("["+strings.Join(s.messages, ",")+"]"))
	}
	if s.choice.Exists() {
		s.setDefault("gen_ai.output.messages", gjson.Parse("["+s.choice.Raw+"]"))
	}
	isStrands := s.get("gen_ai.system", "gen_ai.provider.name").Str == "strands-agents"
	if !isStrands && !s.has("gen_ai.tool.name") || s.layer() != frameworkSpan {
		return
	}
	input := s.get(argumentsAttributes...)
	if !input.Exists() {
		input = s.get("gen_ai.input.messages")
	}
	if arguments, wrapped := argumentsInMessages(decodedList(input)); wrapped {
		s.attributes["gen_ai.tool.call.arguments"] = arguments
	} else if !isStrands {
		return
	}
	output := s.get(resultAttributes...)
	if !output.Exists() {
		output = reader.First(decoded(s.get("gen_ai.output.messages")), "0.content", "0.parts.0.response")
	}
	s.attributes["gen_ai.tool.call.result"] = strandsResult(output)
	s.failed = s.failed || s.get("gen_ai.tool.status", "tool.status").Str == "error"
	// A hook that cancels a tool leaves this text, unless it gives one of its own.
	s.cancelled = s.failed && s.get("gen_ai.tool.call.result").Str == "tool cancelled by user"
}

// decodedList spares most arguments the decoding, since they are objects.
func decodedList(v gjson.Result) gjson.Result {
	if strings.HasPrefix(v.Str, "[") {
		return decoded(v)
	}
	return v
}

func argumentsInMessages(list gjson.Result) (arguments gjson.Result, wrapped bool) {
	if !list.IsArray() || list.Get("#").Int() != 1 || list.Get("0.role").Str != "tool" {
		return arguments, false
	}
	arguments = reader.First(list, "0.content", "0.parts.0.arguments")
	return arguments, arguments.Exists()
}

// strandsResult is the content of a result's only block.
func strandsResult(output gjson.Result) gjson.Result {
	blocks := decoded(output)
	if inner := decoded(blocks.Get("message")); inner.IsArray() && blocks.Get("id").Exists() { // Langfuse
		blocks = inner
	}
	if only := reader.First(blocks, "0.json", "0.text"); only.Exists() && blocks.Get("#").Int() == 1 {
		return only
	}
	return output
}
