package capture_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

func claudeRow(kind, more, part string) string {
	return fmt.Sprintf(`{"parentUuid":null,"type":%[1]q,"sessionId":"s","timestamp":"2026-03-01T10:00:00Z",%[2]s`+
		`"message":{"role":%[1]q,"content":[%[3]s]}}`+"\n", kind, more, part)
}

var (
	savingSession = claudeRow("assistant", "", `{"type":"tool_use","id":"1","name":"Task","input":{}}`) +
		claudeRow("user", `"toolUseResult":{"agentId":"x","totalToolUseCount":1},`,
			`{"type":"tool_result","tool_use_id":"1","content":"<persisted-output>saved to: /tool-results/r.txt"}`)
	subagent = claudeRow("assistant", `"isSidechain":true,`, `{"type":"tool_use","id":"2","name":"Bash","input":{}}`)
)

// versions has what each file may hold. Most are of one size, and the empty text stands for no file.
var versions = []struct {
	name  string
	texts []string
}{
	{"s.jsonl", []string{
		claudeRow("user", `"permissionMode":"plan",`, "") + savingSession,
		claudeRow("user", `"permissionMode":"auto",`, "") + savingSession,
		claudeRow("user", `"permissionMode":"auto",`, "") + savingSession + "{",
	}},
	{"s/subagents/agent-y.jsonl", []string{subagent, strings.Replace(subagent, "Bash", "Read", 1)}},
	{"s/subagents/agent-x.jsonl", []string{"", subagent}},
	{"s/tool-results/r.txt", []string{"", "one", "two", "two more"}},
	{"calls.jsonl", []string{"", `{"tool":"a","name":"b"}`, `{"tool":"b","name":"a"}`}},
	{".hidden.jsonl", []string{"", subagent}},
}

func TestAStampHoldsOnlyWhileReadingGivesTheSame(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) {
		path := filepath.Join(dir, name)
		testkit.OK(t, errors.Join(os.RemoveAll(path), os.MkdirAll(filepath.Dir(path), 0o700)))
		if text != "" {
			testkit.OK(t, os.WriteFile(path, []byte(text), 0o600))
			testkit.OK(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
		}
	}
	testkit.Property(t, func(r *rapid.T) {
		for _, file := range versions {
			write(file.name, rapid.SampledFrom(file.texts).Draw(r, file.name))
		}
		path := filepath.Join(dir, rapid.SampledFrom([]string{"", versions[0].name, versions[1].name}).Draw(r, "path"))
		var options capture.Options
		read := func() (found []any, _ *capture.Traffic, _ *capture.Stamp) {
			traffic, err := capture.Open([]string{path}, options)
			testkit.OK(t, err)
			sources, stamp, err := traffic.Stamped(t.Context(), func(call *record.Record) error {
				found = append(found, *call)
				return nil
			})
			testkit.OK(t, err)
			return append(found, sources), traffic, stamp
		}
		before, traffic, stamp := read()
		for range 8 {
			if !traffic.Unchanged(t.Context(), stamp) {
				r.Fatal("a stamp does not hold, though nothing has changed")
			}
			file := rapid.SampledFrom(versions).Draw(r, "file")
			write(file.name, rapid.SampledFrom(file.texts).Draw(r, "text"))
			options.Format = rapid.SampledFrom([]string{"", "", "", "claude-code", "chat"}).Draw(r, "format")
			after, again, next := read()
			if again.Unchanged(t.Context(), stamp) && !reflect.DeepEqual(before, after) {
				r.Fatalf("the stamp holds, but\n%+v\nbecame\n%+v", before, after)
			}
			before, traffic, stamp = after, again, next
		}
	})
}

func TestAPipeHasNoStamp(t *testing.T) {
	traffic := capture.FromReader(strings.NewReader(`{"tool":"t"}`))
	sources, stamp, err := traffic.Stamped(t.Context(), func(*record.Record) error { return nil })
	if err != nil || sources[0].Calls != 1 || stamp != nil {
		t.Errorf("got %v, %v, %v", sources, stamp, err)
	}
}

// What a reader finds in any other way could change without a second check noticing.
func TestReadersLookOutsideTheirFileOnlyThroughTheSink(t *testing.T) {
	outside := regexp.MustCompile(`\bos\.(Open\w*|L?[sS]tat|Read\w+|DirFS|Getenv|LookupEnv|User\w+|Getwd)\(|` +
		`\bfilepath\.(Glob|Walk\w*)\(|\btime\.(Now|Local)\b`)
	for _, root := range []string{"formats", "internal/message"} {
		testkit.OK(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			source, err := os.ReadFile(path)
			if found := outside.Find(source); found != nil {
				t.Errorf("%s uses %s; use reader.Sink.Disk", path, found)
			}
			return err
		}))
	}
}
