package main

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

func TestALargeCallCrossesAnOutsideServerWhole(t *testing.T) {
	server, err := stream.Connect(stream.Config{Dir: t.TempDir(), Listen: "127.0.0.1:0", Token: "sesame"})
	testkit.OK(t, err)
	defer server.Close()
	traffic := testkit.File(t, "big.jsonl", `{"tool":"get_x","session":"s","arguments":{"a":"`+strings.Repeat("word ", 1<<20)+`900-12-3456"}}`+"\n"+
		`{"tool":"t","arguments":"`+strings.Repeat("x", 16<<20)+`"}`)
	out, _ := cli(t, "check", traffic, "--candidate", sample("fixed.yaml"), "--nats", server.ClientURL(), "--nats-token", "sesame", "--data", t.TempDir(), "--format", "json")
	if got := gjson.Get(out, "[candidates.0.newly_denied.0.rule,traffic.rejected]").Raw; got != `["pii_block",1]` {
		t.Error(got)
	}
	for name := range server.JS.StreamNames(t.Context()).Name() {
		t.Errorf("stream %s was left behind", name)
	}
}

func TestAnInterruptedRunLeavesEarlierOnesWhole(t *testing.T) {
	data := t.TempDir()
	check := []string{"check", sample("traffic.jsonl"), "--candidate", sample("draft.yaml"), "--data", data}
	cli(t, check...)
	before, _ := cli(t, "decisions", "--data", data)
	for _, signal := range []os.Signal{syscall.SIGKILL, os.Interrupt} {
		cmd := exec.CommandContext(t.Context(), "woulddeny", "check", "-", "--candidate", sample("draft.yaml"), "--data", data)
		stdin, err := cmd.StdinPipe()
		testkit.OK(t, err)
		testkit.OK(t, cmd.Start())
		// The write returns only when the run has taken most of it in. Standard input then stays open.
		_, err = stdin.Write(bytes.Repeat([]byte(`{"tool":"t","arguments":"`+strings.Repeat("x ", 200)+`"}`+"\n"), 50_000))
		testkit.OK(t, err)
		testkit.OK(t, cmd.Process.Signal(signal))
		if cmd.Wait() == nil {
			t.Errorf("%v: exit 0", signal)
		}
		if after, _ := cli(t, "decisions", "--data", data); after != before {
			t.Errorf("%v changed the latest run", signal)
		}
	}
	if out, _ := cli(t, "check", "--candidate", sample("draft.yaml"), "--data", data, "--format", "json"); gjson.Get(out, "traffic.calls").Int() != 1187 {
		t.Error("half a run's calls were stored")
	}
}

func TestAirlineVerdicts(t *testing.T) {
	reference := testkit.Shared(t, "reference") + "/"
	for policy, want := range map[string]int{"tuned": 0, "strict": 1} {
		out, code := cli(t, "check", reference+"traffic/airline.jsonl", "--baseline", reference+"policies/airline-current.yaml",
			"--candidate", reference+"policies/airline-"+policy+".yaml", "--thresholds", reference+"gate.yaml", "--data", t.TempDir())
		if code != want {
			t.Errorf("exit %d:\n%s", code, out)
		}
	}
}
