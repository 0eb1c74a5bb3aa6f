package transcripts

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// codexMode follows the settings that a thread runs under.
type codexMode struct {
	now toolcall.Coding
	// reviewed says that a model answers prompts in place of a person.
	reviewed bool
}

var (
	// codexShell finds the user's shell in what Codex tells the model of its surroundings.
	codexShell = regexp.MustCompile(`(?s)^\s*<environment_context>.*?<shell>([\w./-]+)</shell>`)
	// codexRefusedByUser is looked for in an output that is known to be a refusal.
	codexRefusedByUser = regexp.MustCompile(`(?m)^(?:exec command |patch )?rejected by user|` +
		`Rejected\(\\?"rejected by user|^user rejected MCP tool call`)
)

func (m *codexMode) follow(kind string, payload gjson.Result) {
	switch {
	case kind == "turn_context":
		m.now.PermissionMode = variantOf(payload.Get("approval_policy"))
		m.now.SandboxMode = variantOf(payload.Get("sandbox_policy"))
		m.reviewed = cmp.Or(payload.Get("approvals_reviewer").Str, "user") != "user"
	case kind == "response_item" && payload.Get("role").Str == "user":
		for _, text := range payload.Get("content.#.text").Array() {
			if match := codexShell.FindStringSubmatch(text.Str); match != nil {
				m.now.Shell = strings.Clone(match[1])
			}
		}
	}
}

// variantOf names a setting that is written as "name", {"type": "name"}, {"mode": "name"} or {"name": {…}}.
func variantOf(setting gjson.Result) string {
	name := setting.Str
	if setting.IsObject() {
		name = cmp.Or(reader.First(setting, "type", "mode").Str, setting.Get("@keys.0").Str)
	}
	return strings.Clone(name)
}

// mark gives a new call the thread's settings. One that is read again keeps its own.
func (m *codexMode) mark(call *reader.Entry) {
	if call.Extra == "" {
		amendCoding(call, func(c *toolcall.Coding) { *c = m.now })
	}
}

// noteShell takes the shell's full path from the event of a command that ran.
func (m *codexMode) noteShell(call *reader.Entry, event gjson.Result) {
	words := event.Get("command").Array()
	if len(words) != 3 || !isShell(words[0].Str) || !path.IsAbs(words[0].Str) {
		return
	}
	shell := strings.Clone(words[0].Str)
	amendCoding(call, func(c *toolcall.Coding) { c.Shell = shell })
	if path.Base(shell) == m.now.Shell {
		m.now.Shell = shell
	}
}

// noteRefusal marks a blocked call that a person refused. Codex uses the same words where nobody could be asked.
func (m *codexMode) noteRefusal(call *reader.Entry, output string) {
	if codexRefusedByUser.MatchString(output) && !m.reviewed && m.now.PermissionMode != "never" {
		amendCoding(call, func(c *toolcall.Coding) { c.Approval = toolcall.Refused })
	}
}

func amendCoding(call *reader.Entry, change func(*toolcall.Coding)) {
	coding := toolcall.CodingOf(call.Extra)
	change(&coding)
	if text, err := json.Marshal(coding); err == nil && coding != (toolcall.Coding{}) {
		call.Extra = toolcall.JSON(text)
	}
}
