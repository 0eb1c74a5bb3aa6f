package transcripts

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

func FuzzClaudeCode(f *testing.F) { readertest.Fuzz(f, ClaudeCode) }

func TestAClaudeCodeCallInAnUnknownShapeIsRejected(t *testing.T) {
	const text = `{"type":"assistant","message":{"content":[` +
		`{"type":"tool_use","id":"1","name":"a","input":{}},{"type":"novel","name":"b","input":{}}]}}`
	readertest.Read(t, ClaudeCode.Read, text, nil).Want(t, "0 a {}", 1)
}

func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	for name, content := range files {
		path := filepath.Join(folder, name)
		testkit.OK(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testkit.OK(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return folder
}

func TestASavedResultIsReadOnlyFromItsSessionsFolder(t *testing.T) {
	folder := writeFiles(t, map[string]string{
		"project/s/tool-results/a.txt":  "whole",
		"project/s/tool-results/b.json": `{"n":1}`,
		"other/tool-results/a.txt":      "outside",
	})
	for _, c := range []struct{ transcript, session, saved, want string }{
		{"project/s.jsonl", "s", "/elsewhere/s/tool-results/a.txt", `"whole"`},
		{"project/s.jsonl", "s", `C:\s\tool-results\b.json`, `{"n":1}`},
		{"project/s/subagents/agent-1.jsonl", "s", "/s/tool-results/a.txt", `"whole"`},
		{"project/s.jsonl", "s", "/s/tool-results/missing.txt", ""},
		{"project/s.jsonl", "../other", folder + "/other/tool-results/a.txt", ""},
	} {
		name, saved := savedResultName("<persisted-output>\nFull output saved to: " + c.saved + "\n\nPreview")
		got := sideFiles{transcript: filepath.Join(folder, c.transcript)}.result(c.session, name)
		if !saved || got.Raw != c.want {
			t.Errorf("%+v: got %s", c, got.Raw)
		}
	}
}

func TestASubagentsTranscriptIsLookedForInEachOfItsPlaces(t *testing.T) {
	folder := writeFiles(t, map[string]string{"s/subagents/agent-1.jsonl.gz": "", "agent-2.jsonl": ""})
	files := sideFiles{transcript: filepath.Join(folder, "s.jsonl")}
	for id, want := range map[string]bool{"1": false, "2": false, "3": true} {
		if got := files.lacksSubagent("s", id); got != want {
			t.Errorf("sub-agent %s: lacking is %v", id, got)
		}
	}
}

func TestCallsAfterAMissingSubagentAreMarked(t *testing.T) {
	const text = `{"sessionId":"s","message":{"content":[{"type":"tool_use","id":"1","name":"Task","input":{}}]}}
{"message":{"content":[{"type":"tool_result","tool_use_id":"1"}]},"toolUseResult":{"agentId":"a","totalToolUseCount":2}}
{"message":{"content":[{"type":"tool_use","id":"2","name":"Bash","input":{}}]}}`
	for beside, want := range map[string]bool{"s/subagents/agent-a.jsonl": false, "s/subagents/agent-b.jsonl": true} {
		folder := writeFiles(t, map[string]string{beside: ""})
		read := func(in *reader.Input, out *reader.Sink) error {
			out.Source.Path = filepath.Join(folder, "s.jsonl")
			return ClaudeCode.Read(in, out)
		}
		calls := readertest.Read(t, read, text, nil).Records
		if len(calls) != 2 || calls[0].Sampled || calls[1].Sampled != want {
			t.Errorf("beside %s: %+v", beside, calls)
		}
	}
}

func TestTheStartFolderIsReadFromTheTranscriptsPlace(t *testing.T) {
	for _, c := range []struct{ transcript, cwd, want string }{
		{"projects/-home-ann-my-app/s/subagents/agent-1.jsonl", "/home/ann/my.app/web/src", "/home/ann/my.app"},
		{"C--src-app/s.jsonl", `C:\src\app\web`, `C:\src\app`},
		{"copied/s.jsonl", "/home/ann/app/web", "/home/ann/app/web"},
	} {
		if got := startFolder(c.transcript, c.cwd); got != c.want {
			t.Errorf("%s: got %q, want %q", c.transcript, got, c.want)
		}
	}
}
