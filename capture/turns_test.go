package capture_test

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// tokens are input, cache reads, cache writes and output.
type tokens [4]int64

// The second count shares no code with the readers. For Codex it goes by the running totals, where they do not.
func TestTokensOfRealTranscriptsAgreeWithASecondCount(t *testing.T) {
	corpus := os.Getenv("WOULDDENY_CORPUS")
	if corpus == "" {
		t.Skip("set WOULDDENY_CORPUS to a folder that has coding agents' transcripts in transcripts/")
	}
	for agent, count := range map[string]func([]byte, map[any]tokens){"claude": countClaude, "codex": countCodex} {
		folder := filepath.Join(corpus, "transcripts", agent)
		counted := map[any]tokens{}
		files, err := filepath.Glob(filepath.Join(folder, "*", "*.jsonl"))
		testkit.OK(t, err)
		for _, file := range files {
			text, err := os.ReadFile(file)
			testkit.OK(t, err)
			count(text, counted)
		}
		got, want := sumTokens(turnsRead(t, folder)), sumTokens(counted)
		for kind := range want {
			if want[0] == 0 || math.Abs(float64(got[kind]-want[kind])) > 0.01*float64(want[kind]) {
				t.Fatalf("%s: read %v tokens, counted %v", agent, got, want)
			}
		}
	}
}

func turnsRead(t *testing.T, folder string) map[any]tokens {
	traffic, err := capture.Open([]string{folder}, capture.Options{})
	testkit.OK(t, err)
	read := map[any]tokens{}
	_, err = traffic.Records(t.Context(), func(call *record.Record) error {
		own, turns := toolcall.TurnsIn(call.Extra)
		if own != nil {
			turns = append(turns, *own)
		}
		for _, u := range turns {
			read[strings.Clone(u.ID)] = tokens{u.InputTokens, u.CacheReadTokens, u.CacheWriteTokens, u.OutputTokens}
		}
		return nil
	})
	testkit.OK(t, err)
	return read
}

func sumTokens(turns map[any]tokens) (sum tokens) {
	for _, turn := range turns {
		for kind, count := range turn {
			sum[kind] += count
		}
	}
	return sum
}

type loggedUsage struct {
	Input      int64 `json:"input_tokens"`
	Cached     int64 `json:"cached_input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	Output     int64 `json:"output_tokens"`
}

func countClaude(transcript []byte, turns map[any]tokens) {
	type row struct {
		Message struct {
			ID    string
			Usage *loggedUsage
		}
	}
	for line := range bytes.Lines(transcript) {
		var own struct {
			row
			Data struct{ Message row }
		}
		if !bytes.Contains(line, []byte(`"usage"`)) || json.Unmarshal(line, &own) != nil {
			continue
		}
		for _, r := range []row{own.row, own.Data.Message} {
			if u := r.Message.Usage; u != nil {
				turns[r.Message.ID] = tokens{u.Input, u.CacheRead, u.CacheWrite, u.Output}
			}
		}
	}
}

// countCodex knows a turn by the total that it reached, which a fork's copy repeats.
func countCodex(rollout []byte, turns map[any]tokens) {
	var before loggedUsage
	for line := range bytes.Lines(rollout) {
		var row struct {
			Payload struct {
				Info struct {
					Total *loggedUsage `json:"total_token_usage"`
				}
			}
		}
		if !bytes.Contains(line, []byte(`"token_count"`)) || json.Unmarshal(line, &row) != nil {
			continue
		}
		if total := row.Payload.Info.Total; total != nil && *total != before {
			cached := total.Cached - before.Cached
			turns[*total] = tokens{total.Input - before.Input - cached, cached, 0, total.Output - before.Output}
			before = *total
		}
	}
}
