package policy_test

import (
	"context"
	"fmt"
	"log"

	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/toolcall"
)

func Example() {
	p, err := policy.Parse("mail", "rules: [{type: pii_block, categories: [ssn]}]")
	if err != nil {
		log.Fatal(err)
	}
	call := toolcall.Call{Tool: "send", Arguments: `{"body": "it is 900-12-3456"}`}
	decision, err := p.NewEnforcer(toolcall.Enforce).Decide(call)
	fmt.Println(decision.Action, decision.ReasonCodes, decision.Outcome, err)
	// Output: DENY [PII_DETECTED:ssn] blocked <nil>
}

// A program that runs for long calls Forget now and then, with the time after which a session counts as over.
func ExampleEnforcer_Forget() {
	p, err := policy.Parse("one call", "{cost_per_call: 1, budget_limit: 1}")
	if err != nil {
		log.Fatal(err)
	}
	enforcer := p.NewLiveEnforcer(toolcall.Enforce)
	search := func() {
		decision, _ := enforcer.Before(&toolcall.Call{Tool: "search", Session: "s1"})
		fmt.Println(decision.Action)
	}
	search()
	search()
	enforcer.Forget(0)
	search()
	// Output:
	// ALLOW
	// DENY
	// ALLOW
}

func ExampleReplayer() {
	candidate, err := policy.Parse("candidate", "rules: [{type: tool_blocklist, blocked: [refund]}]")
	if err != nil {
		log.Fatal(err)
	}
	policies := []*policy.Policy{policy.AllowAll(), candidate}
	replayer := policy.NewReplayer(toolcall.Monitor, policies...)
	defer replayer.Close()

	calls := []*toolcall.Call{{Tool: "search"}, {Tool: "refund"}}
	err = replayer.Replay(context.Background(), calls, new(policy.Sessions), func(call, p int, answer policy.Answer) {
		fmt.Println(calls[call].Tool, policies[p].Name(), answer.Enforce.Action)
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// search allow-all ALLOW
	// search candidate ALLOW
	// refund allow-all ALLOW
	// refund candidate DENY
}

func ExamplePolicy_Lint() {
	p, err := policy.Parse("p.yaml", `rules:
  - {type: tool_allowlist, allowed: [search]}
  - {type: arg_validation, tool: send, constraints: {body: {max_length: 500}}}`)
	if err != nil {
		log.Fatal(err)
	}
	for _, problem := range p.Lint() {
		fmt.Println(problem)
	}
	// Output: p.yaml:3: arg_validation(send): hidden for send: tool_allowlist already denies it
}

func ExampleCompare() {
	before, err := policy.Parse("before", "rules: [{type: tool_allowlist, allowed: [search]}]")
	if err != nil {
		log.Fatal(err)
	}
	after, err := policy.Parse("after", "rules: [{type: tool_allowlist, allowed: [search, send]}]")
	if err != nil {
		log.Fatal(err)
	}
	for _, d := range policy.Compare(before, after) {
		fmt.Println(d.Rule, d.Kind+":", d.Detail)
	}
	// Output: tool_allowlist changed: adds send
}
