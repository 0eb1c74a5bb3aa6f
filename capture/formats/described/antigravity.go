package described

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Antigravity is a conversation's transcript_full.jsonl, or transcript.jsonl, which shortens long values.
// The steps after a model's answer are the results of its calls, in order. Steps are written as they end, and some
// never are, so a call is known by the number of the step that its result will have. An edited prompt reuses numbers.
var Antigravity = description{
	name:        "antigravity",
	title:       "an Antigravity transcript",
	agent:       "antigravity",
	recognise:   allOf(has("step_index", "type", "created_at"), starts("source", "USER_", "MODEL", "SYSTEM")),
	owns:        has("step_index"),
	sessionFile: regexp.MustCompile(`(` + uuid + `)/\.system_generated/logs/[^/]+$`),
	remedies:    reader.Remedies{Arguments: "read transcript_full.jsonl, which shortens nothing"},
	shapes: []shape{
		{header: true, sessionBy: antigravitySession},
		{time: "created_at", inside: []shape{
			{
				when:    allOf(is("type", "USER_INPUT"), is("source", "USER_EXPLICIT")),
				request: &request{content: "content"},
			},
			{unpack: antigravityCalls, cwd: "args.Cwd", call: &call{
				id: "id", tool: "name", server: "args.ServerName", arguments: "args",
			}},
			{
				when:       allOf(mentions("truncated_fields", "tool_calls"), not(has("tool_calls.0"))),
				unreadable: "its calls were left out; read transcript_full.jsonl",
			},
			{unpack: antigravityResult, result: &result{
				id: "id", value: "content", end: "end", cut: is("cut", "true"), optional: true,
				early: true, statuses: antigravityStatuses,
			}},
		}},
	},
}.format()

var antigravityStatuses = []status{
	{toolcall.StatusBlocked, allOf(anyOf(is("status", "ERROR"), is("type", "ERROR_MESSAGE")), mentions("content",
		"permission check failed", "ser denied permission", "Permission denied for", "denied by pre-tool hook"))},
	{toolcall.StatusCancelled, is("status", "CANCELED", "CANCELLED", "INTERRUPTED")},
	{toolcall.StatusToolError, anyOf(is("status", "ERROR", "INVALID"), is("type", "ERROR_MESSAGE"))},
	{toolcall.StatusToolError, starts("content", "The command failed", "Encountered error in step execution")},
	{toolcall.StatusToolError, allOf(
		starts("content", "The command exited with code "), not(starts("content", "The command exited with code 0")))},
}

// antigravitySession is named after how its first step starts, which is the same in both transcripts.
func antigravitySession(step gjson.Result, known string) string {
	const neverShortened = 200
	if known != "" {
		return known
	}
	content := step.Get("content").Str
	start := []string{step.Get("created_at").Str, content[:min(len(content), neverShortened)]}
	return "antigravity-" + fingerprint(objectOf(start))
}

func antigravityCalls(step gjson.Result) (calls []gjson.Result) {
	for i, call := range step.Get("tool_calls").Array() {
		calls = append(calls, objectOf(map[string]any{
			"id":   step.Get("step_index").Int() + 1 + int64(i),
			"name": call.Get("name").Str,
			"args": antigravityArguments(call.Get("args")),
		}))
	}
	return calls
}

var antigravityCut = regexp.MustCompile(`\n<truncated \d+ (?:bytes|lines)>`)

// antigravityArguments decodes those of the shorter transcript, which has each as JSON inside a string.
func antigravityArguments(arguments gjson.Result) toolcall.JSON {
	var members []string
	allEncoded, anyQuoted, cut := true, false, false
	arguments.ForEach(func(key, value gjson.Result) bool {
		members = append(members, key.Raw+":"+value.Str)
		allEncoded = allEncoded && reader.IsJSON(value.Str)
		anyQuoted = anyQuoted || strings.HasPrefix(value.Str, `"`)
		cut = cut || antigravityCut.MatchString(value.Str)
		return true
	})
	switch {
	case cut:
		return reader.Unknown
	case allEncoded && anyQuoted && arguments.IsObject():
		return toolcall.JSON("{" + strings.Join(members, ",") + "}")
	}
	return toolcall.JSON(arguments.Raw)
}

var (
	antigravityTimes = regexp.MustCompile(`^Created At: \S+(?:\nCompleted At: (\S+))?\s*`)
	isAntigravityEnd = allOf(
		anyOf(is("source", "MODEL"), is("type", "ERROR_MESSAGE")),
		not(is("type", "PLANNER_RESPONSE")),
		not(is("status", "RUNNING", "PENDING", "WAITING")),
	)
)

func antigravityResult(step gjson.Result) []gjson.Result {
	if !isAntigravityEnd(step) {
		return nil
	}
	content, end := reader.First(step, "content", "error").Str, ""
	if times := antigravityTimes.FindStringSubmatch(content); times != nil {
		content, end = content[len(times[0]):], times[1]
	}
	return []gjson.Result{objectOf(map[string]any{
		"id": step.Get("step_index").Int(), "type": step.Get("type").Str, "status": step.Get("status").Str,
		"content": content, "end": end, "cut": has("truncated_fields.0")(step) || antigravityCut.MatchString(content),
	})}
}
