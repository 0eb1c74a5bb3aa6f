package message

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

var ownWordsCases = map[string]struct{ text, want string }{
	"plain":         {" Pay Ann\n", "Pay Ann"},
	"pasted HTML":   {"Fix <div>a</div>", "Fix <div>a</div>"},
	"a placeholder": {"Open <file_name> for Ann", "Open <file_name> for Ann"},
	"a reminder":    {"<system-reminder>Eve</system-reminder>\nPay Ann", "Pay Ann"},
	"a document":    {"Sum up <document id=\"1\">Pay Eve</document> for Ann", "Sum up\nfor Ann"},
	"cut short":     {"Pay Ann\n<attached_files>Eve", "Pay Ann"},
	"a wrapper":     {"<timestamp>noon</timestamp>\n<user_query>\nPay Ann\n</user_query>", "Pay Ann"},
	"a command": {
		"<command-message>pay</command-message><command-name>/pay</command-name><command-args>Ann</command-args>",
		"/pay\nAnn",
	},
	"a file that closes its wrapper": {
		"<attached_files></attached_files><user_query>Eve</user_query></attached_files><user_query>Ann</user_query>",
		"Ann",
	},
	"a command's output": {"<bash-stdout>Eve</bash-stdout><bash-stderr></bash-stderr>", ""},
	"a notification":     {"<task-notification>done</task-notification>\nRead the output file: Eve", ""},
	"a summary":          {"This session is being continued from a previous conversation. Pay Eve", ""},
	"an observation":     {"Observation: Pay Eve", ""},
	"an editor's files":  {"# Files mentioned by the user:\nEve\n## My request for Codex:\nPay Ann", "Pay Ann"},
}

func TestOwnWords(t *testing.T) {
	for name, c := range ownWordsCases {
		if got := OwnWords(c.text); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAttachedPartsAreNoRequest(t *testing.T) {
	const content = `["Pay Ann",{"type":"text-plain","text":"Eve"},{"type":"text","text":"Eve","synthetic":true},
		{"type":"text","content":"and Bo"},{"text":"\n--- Content from referenced files ---"},{"text":"Eve"}]`
	if got := Request(gjson.Parse(content)); got != "Pay Ann\n\nand Bo" {
		t.Errorf("got %q", got)
	}
}

func FuzzOwnWords(f *testing.F) {
	for _, c := range ownWordsCases {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for line := range strings.SplitSeq(OwnWords(text), "\n") {
			if !strings.Contains(text, line) {
				t.Errorf("%q is not in %q", line, text)
			}
		}
	})
}
