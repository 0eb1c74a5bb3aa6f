package main

import (
	"strings"

	"github.com/spf13/cobra"
)

// examples are for the help of the commands that do not state their own.
var examples = map[string][]string{
	"":          {"demo", "check calls.jsonl --baseline current.yaml --candidate new.yaml"},
	"convert":   {"convert traces.json > calls.jsonl"},
	"decisions": {"decisions --denied --format csv"},
	"demo":      {"demo", "demo --sample data"},
	"import":    {"import logs/", "import s3://agent-logs/2026/12/ --keep-payloads=false"},
	"init":      {"init calls.jsonl"},
	"report":    {"report -o report.html"},
	"review":    {"review"},
	"runs":      {"runs"},
	"serve":     {"serve --baseline current.yaml --candidate new.yaml", "serve --keep-payloads=false"},
	"version":   {"version"},
	"worker":    {"worker --nats nats://127.0.0.1:4222"},

	"policy":        {"policy lint policy.yaml"},
	"policy export": {"policy export policy.yaml --to ag2"},
	"policy lint":   {"policy lint .claude/settings.json"},
	"policy test":   {"policy test policy.yaml cases.yaml"},

	"rollout":          {"rollout status"},
	"rollout approve":  {`rollout approve CALL --why "the customer has confirmed it"`},
	"rollout confirm":  {`rollout confirm --why "the denials were wrong"`},
	"rollout freeze":   {`rollout freeze support --why "it sends mail in a loop"`},
	"rollout promote":  {`rollout promote --why "a week of GO"`},
	"rollout refuse":   {`rollout refuse CALL --why "nobody asked for this refund"`},
	"rollout rollback": {`rollout rollback --why "refunds are failing"`},
	"rollout start":    {`rollout start new.yaml --canary-tools 'get_*,search_*' --high-risk 'issue_refund,delete_*'`},
	"rollout status":   {"rollout status --format json"},
	"rollout unfreeze": {`rollout unfreeze support --why "the loop is fixed"`},
}

func addExamples(cmd *cobra.Command) {
	name := strings.TrimSpace(strings.TrimPrefix(cmd.CommandPath(), cmd.Root().Name()))
	if lines, listed := examples[name]; listed {
		cmd.Example = "  woulddeny " + strings.Join(lines, "\n  woulddeny ")
	}
	for _, below := range cmd.Commands() {
		addExamples(below)
	}
}
