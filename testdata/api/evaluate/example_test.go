package evaluate_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/replay"
)

// checkedFolder makes a data folder that holds one run on the sample traffic.
func checkedFolder() string {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	_, err = replay.Check(context.Background(), replay.Options{
		Traffic:    []string{"../data/traffic.jsonl"},
		Candidates: []string{"../data/draft.yaml"},
		DataDir:    dir,
	})
	if err != nil {
		log.Fatal(err)
	}
	return dir
}

func ExampleLoad() {
	dir := checkedFolder()
	defer os.RemoveAll(dir)

	latest, err := evaluate.Load(context.Background(), dir, "")
	if err != nil {
		fmt.Println(err)
		return
	}
	denials := latest.Candidates[0].Metrics["denial_rate"]
	fmt.Printf("%s: %d of %d calls denied\n", latest.Verdict, denials.Count, denials.Total)
	// Output: no-go: 431 of 1187 calls denied
}

func ExampleFolder_Query() {
	dir := checkedFolder()
	defer os.RemoveAll(dir)

	ctx := context.Background()
	folder, err := evaluate.OpenExisting(ctx, dir, "example")
	if err != nil {
		fmt.Println(err)
		return
	}
	defer folder.Close()
	const sql = "SELECT count(DISTINCT session) AS sessions FROM calls"
	if err := folder.Query(ctx, os.Stdout, sql, evaluate.QueryOptions{Format: "csv"}); err != nil {
		fmt.Println(err)
	}
	// Output:
	// sessions
	// 320
}
