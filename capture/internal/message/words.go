package message

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// Clients send much in the user's role that no person wrote. Rules trust what is left, so a doubtful part is dropped.

// clientStarts are how texts start that a client wrote whole.
var clientStarts = []string{
	// Summaries of a conversation that was compacted.
	"This session is being continued from a previous conversation",
	"Another language model started to solve this problem",
	"You were originally given instructions from a user over one or more turns",
	"The conversation history before this point was compacted",
	"Here is a summary of the conversation to date",
	"Summary of the conversation so far",
	// Notices and context.
	"[Request interrupted by user", "Caveat: The messages below", "Stop hook feedback", "Operation stopped by hook",
	"Base directory for this skill:", "Implement the following plan:", "Tool loaded.", "[Image: ",
	"<task-notification>", "<teammate-message", "The user wants to clarify these questions.",
	"# AGENTS.md instructions", "Warning: apply_patch was requested",
	"This is the Gemini CLI. We are setting up", "This is the Qwen Code. We are setting up",
	"Here is the user's editor context", "Here is a summary of changes in the user's editor context",
	"System: Please continue.", "For context:",
	// Results, where a model has no role for them.
	"Observation:", "OBSERVATION:", "EXECUTION RESULT of", "Tool result", "Tool output", "exitcode: ",
	"Called the Read tool with", "Result of calling the ", "I ran the following shell command:",
}

const (
	// attachedFiles is what Gemini CLI and its forks put between a message and the files that it names.
	attachedFiles = "--- Content from referenced files ---"
	// editorRequest is what Codex's editors put between their context and the message.
	editorRequest = "## My request for Codex:"
)

var (
	openingTag = regexp.MustCompile(`^<([A-Za-z][\w-]{0,63})(?:\s[^<>]{0,1000})?>`)
	// ownTag names the elements in which a client wraps what the person wrote.
	ownTag = regexp.MustCompile(`(?i)^(?:(?:user|customer|human)[_-]?(?:query|request|input|message|question|prompt)` +
		`|task|command-name|command-args|bash-input)$`)
	// clientTag names a client's own elements. People paste HTML too, whose names have one word.
	clientTag = regexp.MustCompile(`(?i)[_-]|^(?:documents?|attachments?|files?|context|skill|image|instructions` +
		`|reminder(?:Instructions)?|summary|observation|results?|output|timestamp|rules|editorContext)$`)
)

// OwnWords is the part of a text in the user's role that a person wrote.
func OwnWords(text string) string {
	text, _, _ = strings.Cut(text, attachedFiles)
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "# ") {
		if at := strings.LastIndex(text, editorRequest); at >= 0 {
			text = strings.TrimSpace(text[at+len(editorRequest):])
		}
	}
	words := withoutClientElements(text)
	if isClients(text) || len(words) < len(text) && isClients(words) {
		return ""
	}
	return words
}

func isClients(text string) bool {
	return slices.ContainsFunc(clientStarts, func(start string) bool { return strings.HasPrefix(text, start) })
}

// withoutClientElements drops a client's elements, and unwraps those that hold the person's words.
// Nothing in them is escaped, so a client's element runs to the last tag that could close it: a file must not be able
// to end its own wrapper.
func withoutClientElements(text string) string {
	const mostElements = 1000 // each is a search of the rest
	var kept []string
	for from, tried := 0, 0; tried < mostElements; tried++ {
		at, name, inside := nextElement(text, from)
		if at < 0 && kept == nil {
			return text
		}
		if at < 0 {
			return joinWords(append(kept, text))
		}
		closing := "</" + name + ">"
		end := strings.LastIndex(inside, closing)
		startsLine := at == 0 || text[at-1] == '\n'
		switch {
		case end < 0 && !startsLine: // a placeholder in prose, such as <file_name>
			from = at + 1
			continue
		case end < 0:
			return joinWords(append(kept, text[:at]))
		case ownTag.MatchString(name):
			end = strings.Index(inside, closing)
			kept = append(kept, text[:at], inside[:end])
		default:
			kept = append(kept, text[:at])
		}
		text, from = inside[end+len(closing):], 0
	}
	return joinWords(kept)
}

// nextElement finds the next tag of a client's from a place on, and gives the text after it. At is -1 without one.
func nextElement(text string, from int) (at int, name, inside string) {
	for at = from; ; at++ {
		next := strings.IndexByte(text[at:], '<')
		if next < 0 {
			return -1, "", ""
		}
		at += next
		if tag := openingTag.FindStringSubmatch(text[at:]); tag != nil &&
			(clientTag.MatchString(tag[1]) || ownTag.MatchString(tag[1])) {
			return at, tag[1], text[at+len(tag[0]):]
		}
	}
}

func joinWords(parts []string) string {
	for i, part := range parts {
		parts[i] = strings.TrimSpace(part)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
}

// A listener takes the parts of one message in the user's role.
type listener struct {
	// inFiles says that the remaining parts are attached files.
	inFiles bool
}

func (l *listener) hear(part gjson.Result, text string) string {
	if l.inFiles || part.IsObject() && !slices.Contains([]string{"", "text", "input_text"}, part.Get("type").Str) {
		return ""
	}
	if part.IsObject() && part.Get("synthetic").Bool() { // opencode's mark
		return ""
	}
	l.inFiles = strings.Contains(text, attachedFiles)
	return OwnWords(text)
}

// Request is what a person wrote in the content of a message, which is a text or a list of parts.
func Request(content gjson.Result) (words string) {
	var l listener
	for _, part := range content.Array() {
		text := part.Str
		if part.IsObject() {
			text = reader.First(part, "text", "content").Str
		}
		words = reader.JoinRequests(words, l.hear(part, text))
	}
	return words
}
