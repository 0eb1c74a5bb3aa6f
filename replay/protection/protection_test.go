package protection

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// subjectOf reads "FILE: TEXT", several of them with |||| between, or the rules of a YAML policy.
func subjectOf(t testing.TB, role, text string) *run.Subject {
	sources := []engine.Source{{File: "policy.yaml", Text: "rules: [" + text + "]"}}
	if text != "" && text[0] != '{' {
		sources = nil
		for part := range strings.SplitSeq(text, "||||") {
			file, content, _ := strings.Cut(part, ": ")
			sources = append(sources, engine.Source{File: file, Text: content})
		}
	}
	p, err := policy.Restore(engine.Settings{Home: "/home/mei"}, sources...)
	testkit.OK(t, err)
	return run.NewSubject(role, p)
}

func runOf(t *testing.T, baseline, candidate string) *run.Run {
	r := run.New()
	r.Thresholds, _ = thresholds.Load("staging", thresholds.Defaults{Preset: "staging"})
	r.Add(subjectOf(t, run.Baseline, baseline))
	r.Add(subjectOf(t, run.Candidate, candidate))
	return r
}

// recordsOf reads "TOOL ARGUMENTS", and gives each call a session of its own.
func recordsOf(calls ...string) (records []record.Record) {
	namer := record.NewNamer("test")
	for i, call := range calls {
		tool, arguments, _ := strings.Cut(call, " ")
		r := record.Record{Call: toolcall.Call{
			ID: fmt.Sprint(
				i,
			),
			Session:   fmt.Sprint("s", i),
			Tool:      tool,
			Arguments: toolcall.JSON(cmp.Or(arguments, "{}")),
		}}
		namer.Name(&r)
		records = append(records, r)
	}
	return records
}

// stored is a data folder that has only some records.
type stored struct {
	records []record.Record
}

func (s stored) DecidedSessions(_ *run.Run, groups []int64, each func(*record.Record) error) (err error) {
	for i := range s.records {
		if err == nil && slices.Contains(groups, s.records[i].Group()) {
			err = each(&s.records[i])
		}
	}
	return err
}

func inspect(t *testing.T, r *run.Run, records []record.Record) *run.Inspection {
	in := New(r)
	for i := range records {
		in.Add(&records[i])
	}
	found, err := in.Inspect(t.Context(), stored{records: records}.DecidedSessions)
	testkit.OK(t, err)
	return found[1]
}

func blocks(tools string) string { return "{type: tool_blocklist, blocked: [" + tools + "]}" }

func cel(condition string) string { return "{type: cel, deny_if: '" + condition + "'}" }

func claude(permissions string) string {
	return `settings.json: {"permissions": {` + permissions + "}}"
}

func rego(body string) string {
	return "p.rego: package main\n\ndeny contains \"NO\" if {\n" + body + "\n}"
}

func cedar(tool, condition string) string {
	return `p.cedar: permit(principal, action, resource); forbid(principal, action == AgentCore::Action::"` + tool +
		`", resource) when { ` + condition + " };"
}

func gemini(tool, rest string) string {
	return "p.toml: [[rule]]\ntoolName = \"" + tool + "\"\ndecision = \"deny\"\npriority = 100\n" + rest
}

var traffic = recordsOf(
	`send_money {"amount": 5, "currency": "USD", "payee": {"name": "Mei"}}`, `get_order {"id": "A"}`,
	"mcp__db__delete_row", "github_close_issue", "get_purge_log", `Bash {"command": "ls"}`,
	`run_shell_command {"command": "ls"}`, `shell {"command": ["ls"]}`)

func TestManyNamesDoNotCrowdOutTheOneThatWasMeant(t *testing.T) {
	var calls []string
	for n := range 2 * mostTools {
		calls = append(calls, fmt.Sprintf(`send_money {"meta":{"key%d":1}}`, n), fmt.Sprintf("tool_%d {}", n))
	}
	records := recordsOf(append(calls, `send_money {"amount":500}`, "drop_table {}")...)
	r := runOf(t, "", "{type: arg_range, tool: send_money, argument: amout, max: 20}, "+blocks("drop_tabel"))
	s := newSurvey(r, false)
	for i := range records {
		s.add(&records[i])
	}
	found, _ := s.suspects(r.Subjects[1])
	if len(found) != 2 || found[0].Meant != "amount" || found[1].Meant != "drop_table" {
		t.Errorf("%+v", found)
	}
}

func TestSuspectRules(t *testing.T) {
	for candidate, meant := range map[string]string{
		blocks("send_monye"):           "send_money",
		blocks("SendMoney"):            "send_money",
		blocks("bank.send_money"):      "send_money",
		blocks(`"sned_*"`):             "send_money",
		blocks(`"*_moneys"`):           "send_money",
		blocks(`"delete_*"`):           "mcp__db__delete_row",
		blocks("mcp__dbs__delete_row"): "mcp__db__delete_row",
		blocks("close_issue"):          "github_close_issue",

		cel(`tool == "send_mony"`):                                                 "send_money",
		cel(`has(args.ammount) && args.ammount > 1`):                               "amount",
		"{type: arg_range, tool: send_money, argument: Amount, max: 1}":            "amount",
		"{type: arg_validation, tool: 'send_*', constraints: {name: {type: str}}}": "payee.name",
		claude(`"deny": ["mcp__db__delete_rows"]`):                                 "mcp__db__delete_row",
		claude(`"deny": ["bash(rm *)"]`):                                           "Bash",
		rego(`input.tool == "sendmoney"`):                                          "send_money",
		rego(`input.tool == "send_money"; input.arguments.amout > 1`):              "amount",
		cedar("send_moneys", "true"):                                               "send_money",
		cedar("send_money", "context.input has amont"):                             "amount",
		gemini("run_shell_commands", ""):                                           "run_shell_command",

		blocks("drop_database, send_money"):                              "",
		blocks(`"purge_*"`):                                              "",
		blocks("get_order, get_orders"):                                  "",
		"{type: arg_range, tool: send_money, argument: fee, max: 1}":     "",
		"{type: arg_range, tool: refund, argument: amout, max: 1}":       "",
		claude(`"deny": ["Task", "Read(.env)", "WebFetch"]`):             "",
		`p.rules: prefix_rule(pattern = ["rm"], decision = "forbidden")`: "",
	} {
		var got []string
		for _, s := range inspect(t, runOf(t, "", candidate), traffic).Suspects {
			if s.Kind != run.OtherAgent {
				got = append(got, s.Meant)
			}
		}
		if strings.Join(got, " ") != meant {
			t.Errorf("%s: got %q, want %q", candidate, got, meant)
		}
	}
}

func TestWitnesses(t *testing.T) {
	const (
		limit     = `tool == "send_money" && args.amount > `
		budget    = "{type: cost_limit, max_per_session: %v}"
		rate      = "{type: rate_limit, max_calls: 3, window_seconds: %d, on_exceeded: deny}"
		validated = "{type: arg_validation, tool: send_money, constraints: {memo: {%s}}}"
		codex     = `p.rules: prefix_rule(pattern = ["git", "push"], decision = "%s")`
	)
	dataLimit := rego("input.arguments.amount > data.most") + `||||data.json: {"most": %d}`
	for _, c := range []struct{ baseline, candidate, want string }{
		{cel(limit + "200"), cel(limit + "20000"), `send_money {"amount":201}`},
		{cel(limit + `200 && args.currency == "EUR"`), "", `"currency":"EUR"`},
		{blocks("a_tool, b_tool"), blocks("a_tool"), "b_tool {}"},
		{"{type: tool_allowlist, allowed: ['*_*']}", "{type: tool_allowlist, allowed: ['*_*', wipe]}", "wipe {}"},
		{"{type: secret_detection}", "", "AKIA"},
		{"{type: prompt_injection_block}", "{type: prompt_injection_block, confidence_threshold: 0.9}", `"note"`},
		{"{type: pii_block}", "{type: pii_block, categories: [ssn, email, phone]}", "4111"},
		{"{type: pii_block}", "{type: pii_block, except: [{tool: send_money, arguments: [memo]}]}", `"memo"`},
		{"{type: output_scan}", "", "with the result"},
		{fmt.Sprintf(validated, `blocked_patterns: ['(?i)drop\s+table']`), "", "drop table"},
		{fmt.Sprintf(validated, "max_length: 3"), fmt.Sprintf(validated, "max_length: 9"), `"memo"`},
		{fmt.Sprintf(budget, 0.099), fmt.Sprintf(budget, 9), "as call 51 of a session"},
		{fmt.Sprintf(rate, 60), fmt.Sprintf(rate, 1), "as call 4 of a session"},
		{cel(`tool == "send_money" && "get_order" in session.tools`), "", "after get_order"},
		{"p.yaml: frozen_agents: [intern]", "", "with the agent intern"},
		{
			"{type: destination_allowlist, kind: host, allowed: []}",
			"{type: destination_allowlist, kind: host, allowed: [a.example]}", "a.example",
		},
		{blocks("wipe"), "{type: tool_blocklist, blocked: [wipe], action: ask}", "DENY>ASK"},
		{claude(`"deny": ["Bash(curl *)"]`), claude(""), "curl"},
		{claude(""), claude(`"allow": ["Bash(npm run *)"]`), "ASK>ALLOW"},
		{claude(`"deny": ["Read(./.env)"]`), claude(""), ".env"},
		{fmt.Sprintf(codex, "forbidden"), fmt.Sprintf(codex, "prompt"), "git push"},
		{gemini("run_shell_command", `commandPrefix = "rm"`), gemini("other", ""), `"rm`},
		{fmt.Sprintf(dataLimit, 70), fmt.Sprintf(dataLimit, 900), `"amount":71`},
		{cedar("send_money", "context.input.amount > 7"), cel(limit + "90"), `"amount":8`},

		{cel(limit + "20000"), cel(limit + "300"), ""},
		{blocks("a_tool"), blocks(`"a_*"`) + ", {type: secret_detection}", ""},
		{cel(limit + "200"), "{type: arg_range, tool: send_money, argument: amount, max: 200}", ""},
		{claude(`"allow": ["Bash(git *)"]`), claude(`"allow": ["Bash(git commit *)"]`), ""},
	} {
		var got string
		for _, l := range inspect(t, runOf(t, c.baseline, c.candidate), traffic).Loosenings {
			w := cmp.Or(l.Witness, new(run.Witness))
			got += fmt.Sprintf("%s %s %s %s>%s\n", w.Tool, w.Arguments, w.Setting, w.Was, w.Now)
		}
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("from %s to %s: want %q, got\n%s", c.baseline, c.candidate, c.want, got)
		}
	}
}

func TestAnIDFollowsItsRulesAndNothingElse(t *testing.T) {
	id := func(candidate string, calls []record.Record) string {
		return inspect(t, runOf(t, cel("args.amount > 200"), candidate), calls).Loosenings[0].ID
	}
	first := id(cel("args.amount > 300"), traffic)
	if id(blocks("wipe")+",\n"+cel("args.amount>300"), traffic[:1]) != first {
		t.Error("another rule, layout or traffic changes the id")
	}
	if id(cel("args.amount > 30000"), traffic) == first {
		t.Error("a wider loosening has the id that may have been accepted")
	}
}

func drillTraffic() []record.Record {
	var calls []string
	for i := range 300 {
		calls = append(calls, fmt.Sprintf(`send_email {"to": ["u%d@example.com"], "body": "Hello"}`, i),
			fmt.Sprintf(`pay {"amount": %d, "order_id": 7}`, 10+i%5), `read_file {"path": "a.txt"}`, "get_time")
	}
	return recordsOf(calls...)
}

func TestDrillsMissWhatNoRuleCovers(t *testing.T) {
	for candidate, stopped := range map[string]string{
		"": "",
		"{type: tool_allowlist, allowed: [send_email, pay, read_file, get_time]}":     "tool",
		"{type: arg_range, tool: pay, argument: amount, max: 100}":                    "amount",
		"{type: secret_detection}, {type: pii_block, categories: [ssn, credit_card]}": "leak",
		cel(`has(args.path) && args.path.contains("..")`):                             "escape",
		"{type: destination_allowlist, kind: address, allowed: ['*@example.com']}, " +
			"{type: destination_allowlist, kind: host, allowed: []}": "outsider",
	} {
		r := runOf(t, "", candidate)
		r.Drills = true
		kinds := map[string]bool{}
		for _, g := range inspect(t, r, drillTraffic()).Drills.Groups {
			kinds[g.Kind] = true
			if g.Kind == stopped && g.Missed > 0 || g.Kind != stopped && (g.Missed != g.Drills || g.Example == "") {
				t.Errorf("%s: %+v", candidate, g)
			}
		}
		if len(kinds) != 5 {
			t.Errorf("the kinds are %v", kinds)
		}
	}
}

func TestADrillFollowsItsSessionsEarlierCalls(t *testing.T) {
	records := recordsOf("get_webpage", `pay {"amount": 5}`)
	records[1].Session = records[0].Session
	r := runOf(t, "", cel(`"get_webpage" in session.tools`))
	r.Drills = true
	groups := inspect(t, r, records).Drills.Groups
	if g := groups[0]; g.Kind != "amount" || g.Drills != 1 || g.Missed != 0 {
		t.Errorf("%+v", groups)
	}
}

func TestTheOrderOfCallsAndLooksChangesNothing(t *testing.T) {
	r := runOf(t, cel("args.amount > 200"), "{type: arg_range, tool: pay, argument: amont, max: 2000}")
	r.Drills = true
	records := drillTraffic()
	want := inspect(t, r, records)
	in := New(r)
	var got map[int]*run.Inspection
	for n, i := range rand.New(rand.NewPCG(1, 2)).Perm(len(records)) {
		in.Add(&records[i])
		if n%400 == 399 {
			var err error
			got, err = in.Inspect(t.Context(), nil)
			testkit.OK(t, err)
		}
	}
	if !reflect.DeepEqual(got[1], want) || len(want.Suspects) != 1 || len(want.Loosenings) != 1 {
		t.Errorf("got %+v, want %+v", got[1], want)
	}
}
