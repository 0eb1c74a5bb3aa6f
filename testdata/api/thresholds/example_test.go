package thresholds_test

import (
	"fmt"
	"log"

	"github.com/woulddeny/woulddeny/thresholds"
)

// A check passes only if the value's upper bound is within the limit, and fails only if its lower bound is not.
func ExampleThresholds_Judge() {
	limits, err := thresholds.Parse("limits.yaml", "checks: [{metric: denial_rate, max: 5%}]")
	if err != nil {
		log.Fatal(err)
	}
	for _, denials := range []thresholds.Value{
		{Value: 0.02, Low: 0.01, High: 0.03},
		{Value: 0.09, Low: 0.07, High: 0.11},
	} {
		judgement := limits.Judge(thresholds.Evidence{
			Samples: 500,
			Measure: func(check thresholds.Check) *thresholds.Value {
				if check.Metric == "denial_rate" {
					return &denials
				}
				return nil // not measured
			},
		})
		fmt.Printf("%s: %s\n", judgement.Verdict, judgement.Checks[0].Reason)
	}
	// Output:
	// go: at most 3%, within the limit of 5%
	// no-go: at least 7%, above the limit of 5%
}

func ExampleParse() {
	_, err := thresholds.Parse("limits.yaml", "checks:\n  - {metric: denial_rate, max: 5}")
	fmt.Println(err)
	// Output: limits.yaml:2: a limit of 5 on denial_rate is 500%; for 5 percent write 5% or 0.05
}

func ExampleWorst() {
	fmt.Println(thresholds.Worst(thresholds.Go, thresholds.Inconclusive))
	// Output: inconclusive
}
