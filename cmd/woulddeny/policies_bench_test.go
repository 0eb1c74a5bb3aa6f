package main

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

// cpuOfCheck is the CPU time of a whole check, in seconds.
func cpuOfCheck(b *testing.B, args ...string) float64 {
	cmd := exec.Command("woulddeny", append([]string{"check", "--data", b.TempDir()}, args...)...)
	out, _ := cmd.CombinedOutput()
	if code := cmd.ProcessState.ExitCode(); code == exitError || code < 0 {
		b.Fatalf("%s", out)
	}
	return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
}

// compareChecks reports how many times the CPU time of a plain check another takes.
func compareChecks(b *testing.B, unit string, plain, other []string) {
	var plains, others []float64
	for b.Loop() {
		plains, others = append(plains, cpuOfCheck(b, plain...)), append(others, cpuOfCheck(b, other...))
	}
	b.ReportMetric(median(others), "cpu-s")
	b.ReportMetric(median(others)/median(plains), unit)
}

func numbered(count int, line func(n int) string) string {
	var text strings.Builder
	for n := range count {
		text.WriteString(line(n) + "\n")
	}
	return text.String()
}

// BenchmarkLookupInALongSession has the manual's rules on one synthetic session of 10,000 calls. The aim is 5 times.
func BenchmarkLookupInALongSession(b *testing.B) {
	traffic := testkit.File(b, "calls.jsonl", numbered(10_000, func(n int) string {
		tool, id := "get_reservation_details", n
		if n%10 == 9 {
			tool, id = "cancel_reservation", n-1
		}
		return fmt.Sprintf(`{"id":"c%d","session":"s","status":"ok","tool":%q,"arguments":{"reservation_id":"R%d"},`+
			`"result":{"cabin":%q,"insurance":"no"}}`, n, tool, id, []string{"business", "economy"}[n/10%2])
	}))
	plain := testkit.File(b, "plain.yaml", "rules: [{type: tool_blocklist, blocked: [rm]}]")
	for language, rule := range map[string]string{
		"CEL": "../../examples/history/refundable.yaml",
		"Rego": testkit.File(b, "p.rego", `package main
			deny contains "NOT_REFUNDABLE" if { input.tool == "cancel_reservation"; not refundable }
			refundable if {
				some earlier in input.history
				earlier.tool == "get_reservation_details"
				earlier.args.reservation_id == input.arguments.reservation_id
				earlier.result.cabin == "business"
			}`),
	} {
		b.Run(language, func(b *testing.B) {
			with := func(policy string) []string { return []string{traffic, "--candidate", policy} }
			compareChecks(b, "times-plain", with(plain), with(rule))
		})
	}
}

// manyRules are synthetic policies. In a rule, # is its number, TOOL one of the traffic's, and ACTION one of actions.
var manyRules = []struct {
	file, start, separator, end string
	rules, actions              []string
	// shell is the language's tool for commands, if it is a coding agent's.
	shell string
}{
	{file: "own.yaml", start: "rules:\n", rules: []string{
		`- {type: tool_blocklist, blocked: [drop_#, "wipe_#_*"]}`,
		`- {type: arg_validation, tool: TOOL, constraints: {note: {max_length: 9#, blocked_patterns: ["secret#"]}}}`,
		`- {type: cel, deny_if: 'tool == "TOOL" && has(args.amount) && args.amount > 9#'}`,
		`- {type: arg_range, tool: TOOL, argument: amount, max: 9#}`,
		`- {type: rate_limit, tool: TOOL, max_calls: 9#, window_seconds: 60, on_exceeded: deny}`,
		`- {type: destination_allowlist, tools: [TOOL], kind: host, allowed: [h#.example.com]}`,
		`- {type: cel, deny_if: 'has(args.flag#) && args.flag# == true'}`,
	}},
	{file: "p.rego", start: "package main\n", rules: []string{
		`deny contains "R#" if { input.tool == "TOOL"; input.arguments.amount > 9# }`,
	}},
	{file: "p.cedar", start: "permit(principal, action, resource);\n", rules: []string{
		`forbid(principal, action == AgentCore::Action::"TOOL", resource)
		when { context.input has amount && context.input.amount > 9# };`,
	}},
	{file: "settings.json", shell: "Bash", start: `{"permissions": {"deny": [`, separator: ",", end: `"Skill"]}}`,
		rules: []string{`"Bash(git sub#:*)"`, `"Bash(tool#:*)"`, `"Read(./secrets#/**)"`, `"mcp__server#__run"`}},
	{file: "p.rules", shell: "shell", actions: []string{"allow", "prompt", "forbidden"}, rules: []string{
		`prefix_rule(pattern=["git", "sub#"], decision="ACTION")`, `prefix_rule(pattern=["tool#"], decision="ACTION")`,
	}},
	{file: "p.toml", shell: "run_shell_command", actions: []string{"allow", "ask_user", "deny"}, rules: []string{
		"[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'git sub#'\ndecision = 'ACTION'\npriority = 1",
		"[[rule]]\ntoolName = 'run_shell_command'\ncommandRegex = 'tool# .*-f'\ndecision = 'ACTION'\npriority = 2",
	}},
}

// BenchmarkThousandRules checks 50,000 synthetic calls with a baseline, from which one rule in 50 differs.
// The aim is 4 times what 5 rules take.
func BenchmarkThousandRules(b *testing.B) {
	const tools = 200
	for _, language := range manyRules {
		b.Run(language.file, func(b *testing.B) {
			traffic := testkit.File(b, "calls.jsonl", numbered(50_000, func(n int) string {
				call := fmt.Sprintf(`"tool":"tool_%d","arguments":{"amount":%d,"note":"order %d"}`, n%tools, n%80, n)
				if language.shell != "" {
					command := fmt.Sprintf("git log -%d | cat src/%d.go", n, n)
					call = fmt.Sprintf(`"tool":%q,"arguments":{"command":%q}`, language.shell, command)
				}
				return fmt.Sprintf(`{"id":"c%d","session":"s%d","time":%d,"cwd":"/home/mei/shop",%s}`,
					n, n/20, 1_700_000_000+n, call)
			}))
			write := func(rules, edit int) string {
				return testkit.File(b, language.file, language.start+numbered(rules, func(n int) string {
					number, action := n, ""
					if n%50 == 0 {
						number += edit
					}
					if language.actions != nil {
						action = language.actions[n%len(language.actions)]
					}
					tool := fmt.Sprint("tool_", n%tools)
					fill := strings.NewReplacer("ACTION", action, "TOOL", tool, "#", fmt.Sprint(number))
					return fill.Replace(language.rules[n%len(language.rules)]) + language.separator
				})+language.end)
			}
			check := func(rules int) []string {
				return []string{traffic, "--baseline", write(rules, 0), "--candidate", write(rules, 5000)}
			}
			compareChecks(b, "times-5-rules", check(5), check(1000))
		})
	}
}
