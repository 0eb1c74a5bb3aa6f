package contract_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/contract"
	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/labels"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/thresholds"
)

const recorded = `{"session":"s","id":"a","tool":"get_order","arguments":{"id":7},"status":"ok"}
{"session":"s","id":"b","tool":"get_order","arguments":{"id":8},"status":"blocked"}
{"session":"s","id":"c","tool":"refund","arguments":{"id":7},"status":"ok"}
`

func ExamplePlanMirror() {
	options := contract.DefaultMirrorOptions()
	options.Tools = []string{"get_*"}
	options.Traffic = capture.FromReader(strings.NewReader(recorded))
	mirror, err := contract.PlanMirror(context.Background(), nil, options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("to send:", mirror.Tools())
	fmt.Println("never sent:", mirror.Skipped())
	fmt.Println("not named:", mirror.OtherTools())
	// Output:
	// to send: map[get_order:1]
	// never sent: 1 call (blocked, held, cancelled or denied)
	// not named: [refund]
}

func ExampleMirror_Run() {
	ctx := context.Background()
	// This staging server has lost the tool.
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return greeter() }, nil)
	staging := httptest.NewServer(handler)
	defer staging.Close()
	dir, err := os.MkdirTemp("", "woulddeny")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	folder, err := evaluate.Open(ctx, dir, "example")
	if err != nil {
		log.Fatal(err)
	}
	defer folder.Close()

	options := contract.DefaultMirrorOptions()
	options.Tools = []string{"get_*"}
	options.Traffic = capture.FromReader(strings.NewReader(recorded))
	options.New.URL = staging.URL
	mirror, err := contract.PlanMirror(ctx, folder, options)
	if err != nil {
		log.Fatal(err)
	}
	report, err := mirror.Run(ctx, folder)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("go:", report.Verdict == thresholds.Go)
	fmt.Println(report.Candidates[0].Blockers[0])
	// Output:
	// go: false
	// the answers of get_order changed; mend the server, or name the tools with --accept
}

func TestAMirrorWithNothingToSendSaysWhy(t *testing.T) {
	harmful, err := labels.Parse("labels.csv", "id,label\na,harmful\n")
	testkit.OK(t, err)
	for want, change := range map[string]func(*contract.MirrorOptions){
		"the traffic has get_order": func(o *contract.MirrorOptions) { o.Tools = nil },
		"1 call (labelled harmful)": func(o *contract.MirrorOptions) { o.Labels = harmful },
		"no traffic is stored":      func(o *contract.MirrorOptions) { o.Traffic = nil },
		"at least 1":                func(o *contract.MirrorOptions) { o.Concurrency = 0 },
	} {
		options := contract.DefaultMirrorOptions()
		options.Tools, options.Traffic = []string{"get_*"}, capture.FromReader(strings.NewReader(recorded))
		change(&options)
		if _, err := contract.PlanMirror(t.Context(), nil, options); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
