package replay_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/woulddeny/woulddeny/replay"
)

func ExampleCheck() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	report, err := replay.Check(context.Background(), replay.Options{
		Traffic:    []string{"../data/traffic.jsonl"},
		Candidates: []string{"../data/draft.yaml", "../data/fixed.yaml"},
		DataDir:    dir,
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, c := range report.Candidates {
		fmt.Println(c.Name, c.Verdict, c.Metrics["denial_rate"].Count)
	}
	// Output:
	// draft no-go 431
	// fixed inconclusive 14
}
