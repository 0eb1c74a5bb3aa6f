package replay_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/replay"
	"github.com/woulddeny/woulddeny/replay/plan"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// A history is a folder of traffic that changes, and the data folder in which it is checked again and again.
type history struct {
	t             *testing.T
	traffic, data string
	since         time.Time
}

func (h *history) write(name, text string) {
	path := filepath.Join(h.traffic, name)
	testkit.OK(h.t, os.MkdirAll(filepath.Dir(path), 0o700))
	testkit.OK(h.t, os.WriteFile(path, []byte(text), 0o600))
	testkit.OK(h.t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0))) // the time must give no change away
}

func (h *history) edit(name string, change func(string) string) {
	text, err := os.ReadFile(filepath.Join(h.traffic, name))
	testkit.OK(h.t, err)
	h.write(name, change(string(text)))
}

func (h *history) open(dir string, do func(*evaluate.Folder) error) {
	folder, err := evaluate.Open(h.t.Context(), dir, "test")
	testkit.OK(h.t, err)
	defer folder.Close()
	testkit.OK(h.t, do(folder))
}

// exchange is a call on some day and its result, as Claude Code writes them.
func exchange(session string, day int, tool, result, outcome string) string {
	const row = `{"parentUuid":null,"type":%[1]q,"sessionId":%[2]q,"timestamp":"2026-03-%02[3]dT10:00:00Z",` +
		`"message":{"role":%[1]q,"content":[%[4]s]},"toolUseResult":{%[5]s}}` + "\n"
	id := fmt.Sprintf("toolu_%dAbCdEfGh", day)
	call := fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{"command":"ls %d"}}`, id, tool, day)
	answer := fmt.Sprintf(`{"type":"tool_result","tool_use_id":%q,"content":%q}`, id, result)
	return fmt.Sprintf(row, "assistant", session, day, call, "") +
		fmt.Sprintf(row, "user", session, day, answer, outcome)
}

// ofThisRun matches what differs between any two checks.
var ofThisRun = regexp.MustCompile(`"(run|created|judged_at|decision_id|evaluation_time_ms)":[^,]*,`)

type byteCount int

func (c *byteCount) Write(p []byte) (int, error) {
	*c += byteCount(len(p))
	return len(p), nil
}

// check gives all that a user sees of a check, and says whether any file was read.
func (h *history) check(dir, rule string, withoutPayloads bool) (seen string, read bool) {
	ctx := h.t.Context()
	policy := filepath.Join(h.traffic, "..", "policy.yaml")
	testkit.OK(h.t, os.WriteFile(policy, []byte("rules: ["+rule+"]"), 0o600))
	p := plan.Plan{Candidates: []string{policy}, WithoutPayloads: withoutPayloads}
	p.Filter.Since = h.since
	r, err := p.Run()
	testkit.OK(h.t, err)
	traffic, err := capture.Open([]string{h.traffic}, capture.Options{})
	testkit.OK(h.t, err)
	var out strings.Builder
	var bytes byteCount
	traffic.Progress = &bytes
	traffic.OnSource = func(s record.Source) { fmt.Fprintln(&out, s.Name, s.Calls, s.Sessions, s.First, s.Rejects) }

	h.open(dir, func(folder *evaluate.Folder) error {
		if withoutPayloads {
			folder.DropPayloads(0)
		}
		result, err := replay.NewPipeline(folder, stream.Config{}).Check(ctx, r, traffic, nil, false)
		testkit.OK(h.t, err)
		text, err := json.Marshal(result)
		testkit.OK(h.t, err)
		var tree any
		testkit.OK(h.t, json.Unmarshal(text, &tree))
		testkit.OK(h.t, json.NewEncoder(&out).Encode(withoutLatency(tree)))
		const missing = "SELECT count(*) FROM decisions WHERE run = '%s' AND key NOT IN (SELECT key FROM calls)"
		testkit.OK(h.t, folder.Query(ctx, &out, fmt.Sprintf(missing, r.ID), evaluate.QueryOptions{}))
		return folder.WriteDecisions(ctx, &out, r.ID, evaluate.DecisionsOptions{})
	})
	return strings.ReplaceAll(ofThisRun.ReplaceAllString(out.String(), ""), r.ID, ""), bytes > 0
}

// withoutLatency takes out of a report what follows from the policy's measured time.
func withoutLatency(tree any) any {
	timed := func(name any) bool {
		text, _ := name.(string)
		return strings.Contains(text, "latency") || strings.Contains(text, "time_delta") ||
			strings.Contains(text, "_ms")
	}
	switch tree := tree.(type) {
	case []any:
		for i := range tree {
			tree[i] = withoutLatency(tree[i])
		}
	case map[string]any:
		if timed(tree["metric"]) {
			return nil
		}
		for key, value := range tree {
			tree[key] = withoutLatency(value)
			if timed(key) {
				delete(tree, key)
			}
		}
	}
	return tree
}

var rules = []string{
	`{type: tool_blocklist, blocked: [Bash]}`,
	`{type: output_scan}`,
	`{type: cel, reason: THIRD, deny_if: 'size(session.calls) == 2'}`,
}

// changes each make the last check's reading useless, in any order.
var changes = map[string]func(h *history){
	"a transcript grows": func(h *history) {
		h.edit("a.jsonl", func(text string) string { return text + exchange("a", 20, "Bash", "ok", "") })
	},
	"a file is replaced at the same size and time": func(h *history) {
		h.edit("b.jsonl", func(text string) string { return strings.Replace(text, "Read", "Bash", 1) })
	},
	"a saved result appears": func(h *history) { h.write("a/tool-results/r.txt", "write to ann@example.com") },
	"a sub-agent appears": func(h *history) {
		h.write("a/subagents/agent-x.jsonl", exchange("a", 21, "Bash", "ok", ""))
	},
	"a fork appears": func(h *history) {
		h.write("fork.jsonl", exchange("fork", 1, "Bash", "ok", "")+exchange("fork", 22, "Read", "ok", ""))
	},
	"a record is damaged": func(h *history) { h.edit("b.jsonl", func(text string) string { return text + "{\n" }) },
	"a file goes":         func(h *history) { testkit.OK(h.t, os.Remove(filepath.Join(h.traffic, "c.jsonl"))) },
	"all is pruned": func(h *history) {
		h.open(h.data, func(folder *evaluate.Folder) error {
			_, err := folder.Prune(h.t.Context(), evaluate.PruneOptions{Before: time.Now().Add(time.Hour)})
			return err
		})
	},
	"a session is erased": func(h *history) {
		h.open(h.data, func(folder *evaluate.Folder) error {
			erase := func(s *store.Store) error { return s.Erase(store.Whose{Sessions: []string{"b"}}) }
			return folder.With(h.t.Context(), erase)
		})
	},
	"another file adds to a call": func(h *history) {
		more := testkit.File(h.t, "more.jsonl",
			`{"id":"toolu_1AbCdEfGh","session":"a","tool":"Bash","label":"harmful"}`)
		traffic, err := capture.Open([]string{more}, capture.Options{})
		testkit.OK(h.t, err)
		h.open(h.data, func(folder *evaluate.Folder) error {
			_, _, err := replay.NewPipeline(folder, stream.Config{}).Import(h.t.Context(), traffic)
			return err
		})
	},
	"a call is stored without payloads": func(h *history) {
		h.write("d.jsonl", exchange("d", 23, "Bash", "write to ann@example.com", ""))
		h.check(h.data, rules[1], true)
	},
}

func TestASecondCheckIsLikeOneInAFreshFolder(t *testing.T) {
	const seed = 20260728
	random := rand.New(rand.NewPCG(seed, 0))
	h := &history{t: t, traffic: filepath.Join(t.TempDir(), "traffic"), data: t.TempDir()}
	h.write("a.jsonl", exchange("a", 1, "Bash", "ok", "")+
		exchange("a", 2, "Read", "<persisted-output>saved to: /x/tool-results/r.txt", "")+
		exchange("a", 3, "Task", "done", `"agentId":"x","totalToolUseCount":1`))
	h.write("b.jsonl", exchange("b", 11, "Read", "ok", "")+exchange("b", 12, "Read", "ann@example.com", ""))
	h.write("c.jsonl", `{"tool":"Bash","arguments":{}}`+"\n")
	h.check(h.data, rules[0], false)

	names := slices.Sorted(maps.Keys(changes))
	random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	for _, name := range names {
		changes[name](h)
		rule := rules[random.IntN(len(rules))]
		h.since = []time.Time{{}, time.Date(2026, 3, 10, 0, 0, 0, 0, time.UTC)}[random.IntN(2)]
		want, _ := h.check(t.TempDir(), rule, false)
		for _, mustRead := range []bool{true, false} {
			got, read := h.check(h.data, rule, false)
			if read != mustRead || got != want {
				t.Fatalf("after %q under %s: read %t, want %t\n got %s\nwant %s", name, rule, read, mustRead, got, want)
			}
		}
	}
}
