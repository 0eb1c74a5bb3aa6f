package transcripts

import (
	"regexp"
	"strings"

	"github.com/woulddeny/woulddeny/toolcall"
)

// claudeRefusal matches how Claude Code's own refusals start. A tool's "Permission denied" is not among them.
var claudeRefusal = regexp.MustCompile(`^(?:<tool_use_error>|Error: )?(?:` + strings.Join([]string{
	`The user doesn['’]t want to (?:proceed|take this action)`,
	`User rejected `,
	`Permission to (?:use|read|edit|write) (?s:.*) (?:has been|was) (?:auto-)?denied`,
	`Permission for this (?:action|command|tool use) (?:has been|was) denied`,
	`Claude requested permissions to `,
	`This (?:Bash )?command (?:requires approval|contains multiple operations)`,
	`File is in a directory that is denied by your permission settings`,
	`Auto mode could not evaluate`,
	`(?:Hook )?PreToolUse:\S+ (?:hook|denied)`,
	`\S+ operation blocked by hook`,
	`Blocked by hook`,
}, "|") + `)`)

// personRefused matches the refusals that a person gave, and not a rule, a hook or the classifier.
var personRefused = regexp.MustCompile(
	`^(?:<tool_use_error>|Error: )?(?:The user doesn['’]t want to proceed|User rejected )`)

// claudeCancellation matches what a call gets that was stopped, or never started because a parallel one failed.
var claudeCancellation = regexp.MustCompile(`^(?:<tool_use_error>|Error: )?(?:` + strings.Join([]string{
	`(?:Exit code \d+\n)?\[Request interrupted by user`,
	`Interrupted by user`,
	`Sibling tool call errored`,
	`Cancelled: parallel tool call `,
	`(?:Error: )?Streaming fallback - tool execution discarded`,
}, "|") + `)`)

// claudeFailure is the status of a call whose result is an error. Only newer versions name the kind of a denial.
func claudeFailure(denial, text string) string {
	switch {
	case claudeRefusal.MatchString(text):
		return toolcall.StatusBlocked
	case denial == "interrupted" || denial == "cancelled" || claudeCancellation.MatchString(text):
		return toolcall.StatusCancelled
	case denial != "":
		return toolcall.StatusBlocked
	}
	return toolcall.StatusToolError
}
