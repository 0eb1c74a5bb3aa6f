package policy_test

import (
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
	decision, err := p.NewEnforcer(toolcall.Enforce).Decide(toolcall.Call{Tool: "send", Arguments: `{"body": "it is 900-12-3456"}`})
	fmt.Println(decision.Action, decision.ReasonCodes, decision.Outcome, err)
	// Output: DENY [PII_DETECTED:ssn] blocked <nil>
}
