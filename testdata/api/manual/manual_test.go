// Package manual_test has the Go that the last release's manual shows or names. It is compiled, not run.
package manual_test

import (
	"context"
	"io"
	"net/http"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/woulddeny/woulddeny/contract"
	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/toolcall"
)

// docs/contract.md
func _(ctx context.Context, t *testing.T, session *mcp.ClientSession, w io.Writer) error {
	result, err := contract.Run(ctx, contract.Options{Session: session, File: "contract.yaml"})
	if err != nil {
		t.Fatal(err)
	}
	for _, check := range result.Failed() {
		t.Errorf("%s in %s: %s", check.Name, check.Protocol, check.Detail)
	}
	_ = contract.Options{
		URL: "", Command: []string{}, Replica: "", OtherHeader: http.Header{}, Against: "",
		Traffic: func(func(*toolcall.Call)) error { return nil },
	}
	return result.Write(w, "markdown")
}

// docs/contract.md
func _(ctx context.Context) error {
	folder, err := evaluate.Open(ctx, ".woulddeny", "example")
	if err != nil {
		return err
	}
	options := contract.DefaultMirrorOptions()
	options.Tools = []string{"get_*"}
	options.New.URL = "http://localhost:8001/mcp"
	mirror, err := contract.PlanMirror(ctx, folder, options)
	if err != nil {
		return err
	}
	report, err := mirror.Run(ctx, folder)
	_ = report.Verdict
	return err
}

// docs/proxy.md
func _() error {
	p, err := policy.Load("policy.yaml")
	if err != nil {
		return err
	}
	dir, err := policy.OpenStateDir("state", func(error) {})
	_ = dir.NewLiveEnforcer(p, toolcall.Enforce)
	return err
}
