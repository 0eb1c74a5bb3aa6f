package described

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// Cline sends results, its own notices and the person's words all as blocks of text in the user's role.

var (
	clineHeading = regexp.MustCompile(`(?s)^\[([a-z_]+)(?: for '(.*?)')?(?: .*?)?\] Result:\s*`)
	clineSkipped = regexp.MustCompile(`(?s)^(?:Skipping tool|Tool) ` +
		`(?:[^\[\n]*previous tool\. )?\[([a-z_]+)(?: for '(.*?)')?(?: .*?)?\]` +
		`(?:$| due to user rejecting| was interrupted| was not executed)`)
	clineWords = regexp.MustCompile(`(?s)^(?:` + strings.Join([]string{
		`(?:\[TASK RESUMPTION\]|New instructions for task|New message to respond to)[^<]*(?:<response>[^<]*)?`,
		`\[The user has switched to ACT MODE[^<]*`,
		`(?:The user (?:denied|has provided|provided)|You seem to be having trouble)[^<]*`,
		``,
	}, "|") + `)<(?:task|feedback|answer|user_message)>(.*?)</(?:task|feedback|answer|user_message)>`)
	// clineAsks are the tools whose results a person writes.
	clineAsks = regexp.MustCompile(`^(?:ask_followup_question|plan_mode_respon(?:d|se)|attempt_completion)$`)
	// clineActs are the tools whose results start with Cline's own text. Those of others may start like a refusal.
	clineActs = regexp.MustCompile(`^(?:execute_command|write_to_file|replace_in_file)$`)
)

// clineParts turns a message in the user's role into results, each with an id or a tool, and the person's words.
func clineParts(message gjson.Result) (parts []gjson.Result) {
	blocks := message.Get("content").Array()
	for i := 0; i < len(blocks); i++ {
		block := blocks[i]
		isResult := block.Get("type").Str == "tool_result"
		content := path("content text @this").in(block)
		text := cmp.Or(content.Str, content.Get("0.text").Str)
		part := map[string]any{"id": block.Get("tool_use_id").Str, "is_error": block.Get("is_error").Bool()}

		heading, skipped := clineHeading.FindStringSubmatch(text), clineSkipped.FindStringSubmatch(text)
		switch {
		case heading != nil:
			text = text[len(heading[0]):]
			if text == "" && !isResult && i+1 < len(blocks) { // older versions give the heading a block of its own
				i++
				text = blocks[i].Get("text").Str
			}
			part["tool"], part["subject"], part["content"] = clineTool(heading[1]), heading[2], text
			isRefusal := clineActs.MatchString(heading[1]) && strings.HasPrefix(text, clineDenial)
			if !isRefusal && !clineAsks.MatchString(heading[1]) {
				text = "" // a file may look like a person's answer
			}
		case isResult:
			part["content"], text = reader.Result(content), ""
		case skipped != nil:
			part["tool"], part["subject"], part["content"] = clineTool(skipped[1]), skipped[2], text
			part["skipped"] = true
		}
		if words := clineWords.FindStringSubmatch(text); words != nil {
			part["words"] = words[1]
		}
		parts = append(parts, objectOf(part))
	}
	return parts
}

// clineTool is the tool that a heading names.
func clineTool(heading string) string {
	if heading == "subagents" {
		return "use_subagents"
	}
	return heading
}
