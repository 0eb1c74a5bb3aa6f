package transcripts

import (
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// withField adds a text to a call's Extra fields, unless it is empty or they have the field already.
func withField(extra toolcall.JSON, key, text string) toolcall.JSON {
	if text == "" || gjson.Get(string(extra), key).Exists() {
		return extra
	}
	field := object(key, toolcall.Text(text))
	if extra == "" {
		return field
	}
	return extra[:len(extra)-1] + "," + field[1:]
}

// claudeApproval is what a person answered, if a result shows that. A call that ran may have run without a prompt.
func claudeApproval(tool, status, denial, text string) string {
	byPerson := denial == "user-rejected" || denial == "" && personRefused.MatchString(text)
	switch {
	case status == toolcall.StatusBlocked && byPerson:
		return toolcall.Refused
	case tool == "ExitPlanMode" && strings.HasPrefix(text, "User has approved"):
		return toolcall.Approved
	}
	return ""
}

// editedPath is the file of an edit whose text has a mark of redaction, and whose path has none.
func editedPath(arguments toolcall.JSON, input gjson.Result) string {
	if arguments != reader.Unknown {
		return ""
	}
	file := reader.First(input, "file_path", "notebook_path")
	if reader.IsPartlyHidden("["+file.Raw+"]") || strings.Contains(file.Str, "REDACTED") {
		return ""
	}
	return file.Str
}

// skillGrants reads what a skill asked for from the outcome of its call. That names the skill's tools but not its
// hooks, which also make it prompt. So a skill asks for nothing only if it also started too soon for a prompt.
func skillGrants(outcome gjson.Result, called, answered time.Time) string {
	const quickestAnswer = 500 * time.Millisecond
	switch {
	case len(outcome.Get("allowedTools").Array()) > 0:
		return toolcall.GrantsTools
	case outcome.Get("commandName").Exists() && !called.IsZero() && answered.Sub(called).Abs() < quickestAnswer:
		return toolcall.GrantsNothing
	}
	return ""
}
