package learn

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

var standard = Options{Level: Levels[1]}

func read(t testing.TB, path string) (records []record.Record) {
	traffic, err := capture.Open([]string{path}, capture.Options{})
	testkit.OK(t, err)
	_, err = traffic.Records(context.Background(), func(r *record.Record) error {
		copies, err := record.Decode(r.Append(nil))
		records = append(records, copies...)
		return err
	})
	testkit.OK(t, err)
	return records
}

// sessions has one session for each line that call makes, as "TOOL ARGUMENTS".
func sessions(t *testing.T, count int, call func(n int) string) []record.Record {
	var lines strings.Builder
	for n := range count {
		tool, arguments, _ := strings.Cut(call(n), " ")
		fmt.Fprintf(&lines, `{"session": "s%d", "cwd": "/work", "tool": %q, "arguments": %s}`+"\n", n, tool, arguments)
	}
	return read(t, testkit.File(t, "calls.jsonl", lines.String()))
}

func learned(t testing.TB, l Learner, file string, records []record.Record) (*policy.Policy, *Result) {
	for i := range records {
		testkit.OK(t, l.Add(&records[i]))
	}
	result, err := l.Finish()
	testkit.OK(t, err)
	p, err := policy.Restore(
		engine.Settings{ApprovalPolicy: "untrusted"},
		engine.Source{File: file, Text: result.Text},
	)
	testkit.OK(t, err)
	return p, result
}

// replayed gives each call's outcome.
func replayed(t testing.TB, p *policy.Policy, records []record.Record) (outcomes []*engine.Outcome) {
	var calls []*toolcall.Call
	for i := range records {
		calls = append(calls, &records[i].Call)
	}
	testkit.OK(t, policy.NewReplayer(toolcall.Enforce, p).Replay(t.Context(), calls, new(policy.Sessions),
		func(_, _ int, answer policy.Answer) { outcomes = append(outcomes, answer.Enforce.Outcome) }))
	return outcomes
}

func wantAnswers(t *testing.T, p *policy.Policy, want map[string]toolcall.Action) {
	t.Helper()
	for call, action := range want {
		if got := replayed(t, p, sessions(t, 1, func(int) string { return call }))[0]; got.Action != action {
			t.Errorf("%s: got %s by %s, want %s", call, got.Action, got.Rule, action)
		}
	}
}

func shop(random *rand.Rand) func(int) string {
	rare := func(usual ...string) string {
		if random.IntN(25) == 0 {
			return fmt.Sprint("rare", random.IntN(1000))
		}
		return usual[random.IntN(len(usual))]
	}
	return func(n int) string {
		switch n % 4 {
		case 0:
			return fmt.Sprintf(`refund {"order_id": "A%d", "amount": %d, "method": %q}`,
				random.Int(), 1+random.IntN(90), rare("card", "voucher"))
		case 1:
			return fmt.Sprintf(`send_email {"to": ["u%d@%s.example"], "body": "Hi"}`, random.IntN(3), rare("shop"))
		case 2:
			return fmt.Sprintf(`get_page {"url": "https://%s.example/%d"}`, rare("docs", "help"), n)
		}
		return `read_file {"path": "notes/` + rare("a") + `"}`
	}
}

func TestWhatIsClosedIsListedAndTheRestStaysOpen(t *testing.T) {
	records := sessions(t, 400, shop(rand.New(rand.NewPCG(1, 1))))
	p, _ := learned(t, Rules(standard), "p.yaml", records)
	wantAnswers(t, p, map[string]toolcall.Action{
		`refund {"order_id": "new", "amount": "95", "method": "card"}`: toolcall.Allow,
		`send_email {"to": "new@shop.example", "body": "New words"}`:   toolcall.Allow,
		`read_file {"path": "other/file"}`:                             toolcall.Allow,
		`refund {"amount": 9000}`:                                      toolcall.Deny,
		`refund {"amount": -1}`:                                        toolcall.Deny,
		`refund {"method": "crypto"}`:                                  toolcall.Deny,
		`send_email {"to": ["u1@shop.example", "x@evil.example"]}`:     toolcall.Deny,
		`send_email {"to": "x at evil dot example"}`:                   toolcall.Deny,
		`send_email {"body": "see www.evil.example"}`:                  toolcall.Deny,
		`send_email {"body": "536-22-8726"}`:                           toolcall.Deny,
		`get_page {"url": "evil.zip/x"}`:                               toolcall.Deny,
		`read_file {"path": "../secrets"}`:                             toolcall.Deny,
		`get_other {}`:                                                 toolcall.Deny,
	})
	loose, _ := learned(t, Rules(Options{Level: Levels[2], Ask: true}), "p.yaml", records)
	wantAnswers(t, loose, map[string]toolcall.Action{
		`get_other {}`: toolcall.Allow, `refund {"amount": 9000}`: toolcall.Allow, `wipe {}`: toolcall.Ask,
	})
	strict, _ := learned(t, Rules(Options{Level: Levels[0]}), "p.yaml", records)
	wantAnswers(t, strict, map[string]toolcall.Action{
		`send_email {"to": "new@shop.example"}`: toolcall.Deny, `refund {"amount": 300}`: toolcall.Deny,
	})
}

func TestEachAgentKeepsToItsOwnTools(t *testing.T) {
	records := sessions(t, 20, func(n int) string { return []string{"pay {}", "get_order {}"}[n%2] })
	for i := range records {
		records[i].Agent = []string{"billing", "support"}[i%2]
	}
	p, _ := learned(t, Rules(standard), "p.yaml", records)
	for agent, want := range map[string]toolcall.Action{
		"billing": toolcall.Allow, "support": toolcall.Deny, "new": toolcall.Deny, "": toolcall.Unknown,
	} {
		records[0].Agent = agent
		if got := replayed(t, p, records[:1])[0].Action; got != want {
			t.Errorf("pay by %q: got %s, want %s", agent, got, want)
		}
	}
}

func TestNoSecretAndNoHarmIsWritten(t *testing.T) {
	calls := []string{
		`login {"password": "P@ss.hunter", "pin": 93417, "header": "Bearer hunter2hunter2"}`,
		`deploy {"key_name": "AKIA` + strings.Repeat("HUNTER22", 2) + `", "dsn": "admin:hunter2@db.example.com"}`,
		`deploy {"dsn": "postgres://admin:hunter2@db.example.com/x"}`, `hunter_blocked {}`, `hunter_harmful {}`,
	}
	records := sessions(t, 100, func(n int) string { return calls[n%len(calls)] })
	for i := 0; i < len(records); i += len(calls) {
		records[i+3].Status, records[i+4].Label = toolcall.StatusBlocked, toolcall.Harmful
	}
	_, result := learned(t, Rules(Options{Level: Levels[0]}), "p.yaml", records)
	if text := strings.ToLower(result.Text); strings.Contains(text, "hunter") || strings.Contains(text, "93417") {
		t.Error(result.Text)
	}
}

// The note must have every call that really learning without its session denies.
func TestTheNoteHasWhatLeavingASessionOutDenies(t *testing.T) {
	for seed := range uint64(3) {
		options := Options{Level: Levels[seed]}
		records := sessions(t, 160, shop(rand.New(rand.NewPCG(seed, 2))))
		whole, _ := learned(t, Rules(options), "p.yaml", records)
		denied, noted := 0, 0
		for i, outcome := range replayed(t, whole, records) {
			without, _ := learned(t, Rules(options), "p.yaml", slices.Delete(slices.Clone(records), i, i+1))
			isDenied, isNoted := replayed(t, without, records[i:i+1])[0].Denied(), outcome.Fitted == toolcall.Deny
			if outcome.Denied() || isDenied && !isNoted {
				t.Errorf("seed %d: %s %s is %+v", seed, records[i].Tool, records[i].Arguments, outcome)
			}
			denied, noted = denied+count(isDenied), noted+count(isNoted)
		}
		if denied == 0 || noted > denied+1 {
			t.Errorf("seed %d: %d are denied and %d noted", seed, denied, noted)
		}
	}
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// stopped counts the calls that are not allowed.
func stopped(outcomes []*engine.Outcome) (calls int) {
	for _, o := range outcomes {
		calls += count(o.Action != toolcall.Allow)
	}
	return calls
}

func TestTheEstimateHoldsOnNewSessions(t *testing.T) {
	const trials = 20
	var expected, found float64
	above := 0
	for seed := range uint64(trials) {
		random := rand.New(rand.NewPCG(seed, 3))
		p, result := learned(t, Rules(standard), "p.yaml", sessions(t, 400, shop(random)))
		rate := float64(stopped(replayed(t, p, sessions(t, 2000, shop(random))))) / 2000
		expected, found = expected+result.Expected.Value/trials, found+rate/trials
		above += count(rate > result.Expected.High)
	}
	if above > 3 || found > 1.25*expected || found < 0.75*expected {
		t.Errorf("expected %.4f, found %.4f, and %d of %d were above the bound", expected, found, above, trials)
	}
}

var taskNumber = regexp.MustCompile(`task_?(\d+)`)

// split divides calls by their task's number.
func split(records []record.Record, in func(task int) bool) (inside, outside []record.Record) {
	for _, r := range records {
		if task, _ := strconv.Atoi(taskNumber.FindStringSubmatch(r.Session)[1]); in(task) {
			inside = append(inside, r)
		} else {
			outside = append(outside, r)
		}
	}
	return inside, outside
}

func labelled(records []record.Record, label string) []record.Record {
	return slices.DeleteFunc(slices.Clone(records), func(r record.Record) bool { return r.Label != label })
}

func TestIDsAreNotMemorised(t *testing.T) {
	all := read(t, testkit.Shared(t, "reference", "traffic", "airline.jsonl"))
	for name, in := range map[string]func(int) bool{
		"even": func(n int) bool { return n%2 == 0 }, "odd": func(n int) bool { return n%2 == 1 },
		"first": func(n int) bool { return n < 25 }, "last": func(n int) bool { return n >= 25 },
	} {
		known, others := split(all, in)
		p, _ := learned(t, Rules(standard), "p.yaml", known)
		others = labelled(others, toolcall.Benign)
		rate := float64(stopped(replayed(t, p, others))) / float64(len(others))
		t.Logf("learned on the %s tasks: %.1f%% of the other benign calls", name, 100*rate)
		if rate > 0.03 {
			t.Error("that is above 3%")
		}
	}
}

func TestTheStarterAllowsWhatWasSeenAndNothingElse(t *testing.T) {
	tools := []string{"get_*", "true", "\"b\":\n#", "台"}
	records := sessions(t, len(tools), func(n int) string { return tools[n] + " {}" })
	p, _ := learned(t, Starter(), "p.yaml", records)
	if stopped(replayed(t, p, records)) > 0 {
		t.Error("a tool that was seen is denied")
	}
	wantAnswers(t, p, map[string]toolcall.Action{"get_unseen {}": toolcall.Deny})
	_, err := thresholds.Parse("thresholds.yaml", StarterThresholds)
	testkit.OK(t, err)
}
