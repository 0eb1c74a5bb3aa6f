package transcripts

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/message"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// codexEventCall is the call that an event or item of a rollout stands for. It has the name and arguments that the
// model would have written, so that one rule covers a tool whether the model or a script called it.
func codexEventCall(kind string, event gjson.Result) (call toolcall.Call, known bool) {
	switch kind {
	case "exec_command", "CommandExecution":
		return toolcall.Call{Tool: "exec_command", Arguments: object("cmd", commandLine(event.Get("command")))}, true
	case "patch_apply", "FileChange":
		return toolcall.Call{Tool: "apply_patch", Arguments: patchText(event.Get("changes"))}, true
	case "mcp_tool_call":
		return codexMCPCall(event.Get("invocation")), true
	case "McpToolCall":
		return codexMCPCall(event), true
	case "DynamicToolCall":
		server, tool := message.Event{Namespace: event.Get("namespace").Str, Tool: event.Get("tool").Str}.Target()
		return toolcall.Call{Server: server, Tool: tool, Arguments: reader.Arguments(event.Get("arguments"))}, true
	case "CollabAgentToolCall":
		return toolcall.Call{Tool: event.Get("tool").Str, Arguments: member(event, "prompt", "message")}, true
	case "web_search", "WebSearch":
		arguments := cmp.Or(reader.Arguments(event.Get("action")), member(event, "query", "query"))
		return toolcall.Call{Tool: "web_search", Arguments: arguments}, true
	case "Extension":
		if name := event.Get("kind").Str; name != "web.search" {
			return toolcall.Call{Tool: strings.ReplaceAll(name, ".", "__")}, true
		}
		return codexEventCall("WebSearch", event)
	case "view_image_tool_call", "ImageView":
		path := toolcall.Text(localPath(event.Get("path").Str))
		return toolcall.Call{Tool: "view_image", Arguments: object("path", path)}, true
	}
	return toolcall.Call{}, false
}

func codexMCPCall(v gjson.Result) toolcall.Call {
	call := toolcall.Call{Arguments: reader.Arguments(v.Get("arguments"))}
	if tool := v.Get("tool").Str; tool != "" {
		call.Tool = "mcp__" + v.Get("server").Str + "__" + tool
	}
	if v.Get("arguments").Raw == "null" {
		call.Arguments = "{}" // how Codex writes a call that has none
	}
	return call
}

// member is an object that holds one of v's members under a name.
func member(v gjson.Result, key, name string) toolcall.JSON {
	return object(name, toolcall.JSON(reader.First(v, key).Raw))
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// commandLine is the script that a shell was given, or else the words as one would type them.
func commandLine(command gjson.Result) toolcall.JSON {
	if !command.IsArray() {
		return toolcall.JSON(command.Raw)
	}
	var words []string
	for _, word := range command.Array() {
		words = append(words, word.Str)
	}
	if n := len(words); n >= 3 && isShell(words[0]) && slices.Contains([]string{"-c", "-lc", "-Command"}, words[n-2]) {
		return toolcall.Text(words[n-1])
	}
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return toolcall.Text(strings.Join(words, " "))
}

var isShell = regexp.MustCompile(`(?i)(?:^|[/\\])(?:(?:ba|z|da|fi|pw)?sh|powershell)(?:\.exe)?$`).MatchString

// patchText writes the changes to files in the form that apply_patch takes.
func patchText(changes gjson.Result) toolcall.JSON {
	if !changes.IsObject() {
		return reader.Unknown
	}
	var patch strings.Builder
	patch.WriteString("*** Begin Patch\n")
	known := true
	changes.ForEach(func(path, change gjson.Result) bool {
		switch change.Get("type").Str {
		case "add":
			patch.WriteString("*** Add File: " + path.Str + "\n")
			for line := range strings.Lines(change.Get("content").Str) {
				patch.WriteString("+" + strings.TrimSuffix(line, "\n") + "\n")
			}
		case "delete":
			patch.WriteString("*** Delete File: " + path.Str + "\n")
		case "update":
			patch.WriteString("*** Update File: " + path.Str + "\n")
			if target := change.Get("move_path").Str; target != "" {
				patch.WriteString("*** Move to: " + target + "\n")
			}
			patch.WriteString(strings.TrimSuffix(change.Get("unified_diff").Str, "\n") + "\n")
		default:
			known = false
		}
		return known
	})
	if !known {
		return reader.Unknown
	}
	return toolcall.Text(patch.String() + "*** End Patch")
}

// localPath reads a path, which newer versions write as a file: address.
func localPath(path string) string {
	if address, err := url.Parse(path); err == nil && address.Scheme == "file" {
		return address.Path
	}
	return path
}

func codexEndStatus(event gjson.Result) string {
	status := event.Get("status").Str
	failure := cmp.Or(event.Get("result.Err").Str, event.Get("error.message").Str)
	if status == "declined" || codexRefusal.MatchString(failure) {
		return toolcall.StatusBlocked
	}
	if status == "in_progress" {
		return ""
	}
	return reader.Status(status == "failed" || failure != "" ||
		event.Get("exit_code").Int() != 0 ||
		event.Get("success").Raw == "false" ||
		reader.First(event, "result.Ok.isError", "result.isError").Bool())
}

func codexResult(event gjson.Result) gjson.Result {
	if output := event.Get("aggregated_output"); output.Type == gjson.String {
		return output
	}
	result := reader.First(event, "result.Ok", "result.Err", "result", "error.message", "results", "stdout")
	structured := reader.First(result, "structuredContent", "structured_content")
	if content := result.Get("content"); content.IsArray() && !structured.Exists() {
		return content
	}
	return result
}

func codexDuration(event gjson.Result) *float64 {
	duration := event.Get("duration")
	if !duration.Get("secs").Exists() {
		return nil
	}
	return new(duration.Get("secs").Float()*1e3 + duration.Get("nanos").Float()/1e6)
}
