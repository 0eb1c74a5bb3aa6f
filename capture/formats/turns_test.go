package formats_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/capture/formats/chats"
	"github.com/woulddeny/woulddeny/capture/formats/described"
	"github.com/woulddeny/woulddeny/capture/formats/traces"
	"github.com/woulddeny/woulddeny/capture/formats/transcripts"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Each log in testdata/turns is synthetic. A call is told as its tool, its turn, and after "+" each other turn.
// A turn is its number in the log, its model, input/cache read/cache write/output, and its time and cost if known.
func TestEachFormatGivesItsTurns(t *testing.T) {
	for _, c := range []struct {
		file   string
		format reader.Format
		want   []string
	}{
		{"claude-code", transcripts.ClaudeCode, []string{
			"Read #1 m 3/100/20/50 3000ms + #2 m 1/0/0/2 1000ms",
			"Task #1 m 3/100/20/50 3000ms + #3 m 4/200/0/9 2000ms",
			"Grep #4 small 7/0/0/8 500ms",
		}},
		{"codex", transcripts.Codex, []string{
			"a #1 m 40/60/0/10 3000ms",
			"b #1 m 40/60/0/10 3000ms + #2 m 50/100/0/5 1000ms",
		}},
		{"codex-count-first", transcripts.Codex, []string{"a #1 m 40/60/0/10 2000ms", "b #2 m 50/100/0/5 1000ms"}},
		{"gemini-cli", described.GeminiCLI, []string{
			"a #1 m 42/60/0/15 2000ms", "b #2 m 9/0/0/1 + #3 m 5/0/0/1 3000ms",
		}},
		{"chat", chats.Chat, []string{"a #1 m 40/60/0/10 + #2 m 8/0/0/2 + #3 m 120/0/0/4"}},
		{"replies", chats.Chat, []string{
			"responses #1 m 40/60/0/10",
			"anthropic #2 m 40/60/5/10",
			"gemini #3 m 42/60/0/15",
			"bedrock #4 m 40/60/5/10 700ms",
			"litellm #5 m 35/60/5/10 2000ms $0.25",
		}},
		{"streams", chats.Chat, []string{
			"chat #1 m 40/60/0/10", "anthropic #2 m 40/60/0/10", "bedrock #3  40/60/0/10 700ms",
		}},
		{"spans", traces.Phoenix, []string{
			"a #1 m 35/60/5/10 2000ms",
			"b #2 n 40/60/0/10 1000ms $0.5 + #3 m 9/0/0/1 1000ms",
		}},
		{"langfuse", traces.Langfuse, []string{"a #1 m 40/60/5/15 2000ms $0.25"}},
	} {
		t.Run(c.file, func(t *testing.T) {
			text, err := os.ReadFile("testdata/turns/" + c.file + ".jsonl")
			testkit.OK(t, err)
			found := readertest.Read(t, c.format.Read, string(text), nil)
			testkit.OK(t, found.Err)
			found.WantValid(t)
			if got, want := outlineTurns(found), strings.Join(c.want, "\n"); got != want {
				t.Errorf("got\n%s\nwant\n%s\nrejects: %v", got, want, found.Source.Rejects)
			}
		})
	}
}

func outlineTurns(found readertest.Found) string {
	numbers := map[string]int{}
	describe := func(t toolcall.Turn) string {
		if numbers[t.ID] == 0 {
			numbers[t.ID] = len(numbers) + 1
		}
		text := fmt.Sprintf(" #%d %s %d/%d/%d/%d",
			numbers[t.ID], t.Model, t.InputTokens, t.CacheReadTokens, t.CacheWriteTokens, t.OutputTokens)
		if t.DurationMS > 0 {
			text += fmt.Sprintf(" %gms", t.DurationMS)
		}
		if t.CostUSD != nil {
			text += fmt.Sprintf(" $%g", *t.CostUSD)
		}
		return text
	}
	var lines []string
	for _, call := range found.Records {
		line := call.Tool
		own, others := toolcall.TurnsIn(call.Extra)
		if own != nil {
			line += describe(*own)
		}
		for _, turn := range others {
			line += " +" + describe(turn)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
