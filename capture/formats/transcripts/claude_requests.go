package transcripts

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/message"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// marksClientRow reports whether a member of a row says that Claude Code wrote the row's message itself.
func marksClientRow(key string, value gjson.Result) bool {
	switch key {
	case "isMeta", "isSynthetic", "isCompactSummary", "isVisibleInTranscriptOnly":
		return value.Bool()
	case "planContent", "sourceToolUseID":
		return value.Str != ""
	case "origin":
		return value.IsObject() && value.Get("kind").Str != "human"
	case "promptSource":
		return value.Str == "system"
	}
	return false
}

// hear takes words in the user's role. A sub-agent's user is its parent.
func (c *claudeReader) hear(r claudeRow, words string) {
	if r.agent != claudeSubagent && !r.byClient {
		c.queue.Requests.Hear(r.session, r.uuid, words)
	}
}

// queuedWords are those that a person typed while the agent was at work.
func queuedWords(attachment gjson.Result) string {
	mode := attachment.Get("commandMode").Str
	if mode != "" && mode != "prompt" ||
		marksClientRow("origin", attachment.Get("origin")) || attachment.Get("isMeta").Bool() {
		return ""
	}
	return message.Request(attachment.Get("prompt"))
}

// wordsInResult are those that a person typed at a prompt: why they refused a call, or their answer to a question.
func wordsInResult(r claudeRow, call *reader.Entry, failed bool, text string) string {
	if call.Tool == "AskUserQuestion" && !failed {
		return typedAnswers(r.outcome)
	}
	// An MCP server writes its own errors, and could imitate a refusal.
	if !failed || r.denial != "user-rejected" && (call.Server != "" || !personRefused.MatchString(text)) {
		return ""
	}
	_, reason, _ := strings.Cut(text, "To tell you how to proceed, the user said:\n")
	reason, _, _ = strings.Cut(reason, "\n\nNote: The user's next message")
	return message.OwnWords(reason)
}

// typedAnswers leaves out the options that were chosen, since the model wrote those.
func typedAnswers(outcome gjson.Result) (words string) {
	options := outcome.Get("questions.#.options.#.label|@flatten").Array()
	for _, answer := range outcome.Get("answers.@values").Array() {
		rest := answer.Str + ", "
		isNext := func(option gjson.Result) bool { return strings.HasPrefix(rest, option.Str+", ") }
		for at := slices.IndexFunc(options, isNext); at >= 0; at = slices.IndexFunc(options, isNext) {
			rest = rest[len(options[at].Str+", "):]
		}
		words = reader.JoinRequests(words, strings.TrimSuffix(rest, ", "))
	}
	return words
}
