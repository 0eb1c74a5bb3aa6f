package main

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"

	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

func TestALargeCallCrossesAnOutsideServerWhole(t *testing.T) {
	server, err := stream.Connect(stream.Config{Dir: t.TempDir(), Listen: "127.0.0.1:0", Token: "sesame"})
	testkit.OK(t, err)
	defer server.Close()
	large := `{"tool":"get_x","session":"s","arguments":{"a":"` + strings.Repeat("word ", 1<<20) + `900-12-3456"}}`
	tooLarge := `{"tool":"t","arguments":"` + strings.Repeat("x", 16<<20) + `"}`
	traffic := testkit.File(t, "big.jsonl", large+"\n"+tooLarge)
	report := cliJSON(t, "check", traffic, "--candidate", sample("fixed.yaml"), "--data", t.TempDir(),
		"--nats", server.ClientURL(), "--nats-token", "sesame")
	if got := report.Get("[candidates.0.newly_denied.0.rule,traffic.rejected]").Raw; got != `["pii_block",1]` {
		t.Error(got)
	}
	for name := range server.JS.StreamNames(t.Context()).Name() {
		t.Errorf("stream %s was left behind", name)
	}
}

func TestAnInterruptedRunLeavesEarlierOnesWhole(t *testing.T) {
	data := t.TempDir()
	draft := sample("draft.yaml")
	cli(t, "check", sample("traffic.jsonl"), "--candidate", draft, "--data", data)
	before, _ := cli(t, "decisions", "--data", data)
	line := `{"tool":"t","arguments":"` + strings.Repeat("x ", 200) + `"}` + "\n"
	for _, signal := range []os.Signal{syscall.SIGKILL, os.Interrupt} {
		cmd := exec.CommandContext(t.Context(), "woulddeny", "check", "-", "--candidate", draft, "--data", data)
		stdin, err := cmd.StdinPipe()
		testkit.OK(t, err)
		testkit.OK(t, cmd.Start())
		// The write returns only when the run has taken most of it in. Standard input then stays open.
		_, err = stdin.Write(bytes.Repeat([]byte(line), 50_000))
		testkit.OK(t, err)
		testkit.OK(t, cmd.Process.Signal(signal))
		if cmd.Wait() == nil {
			t.Errorf("%v: exit 0", signal)
		}
		if after, _ := cli(t, "decisions", "--data", data); after != before {
			t.Errorf("%v changed the latest run", signal)
		}
	}
	if cliJSON(t, "check", "--candidate", draft, "--data", data).Get("traffic.calls").Int() != 1187 {
		t.Error("half a run's calls were stored")
	}
}

// A pipe that stays open stands for a policy that takes long to load.
func TestASignalStopsACommandThatIsLoadingItsPolicy(t *testing.T) {
	for _, args := range [][]string{{"policy", "lint"}, {"proxy", "--data", t.TempDir(), "--policy"}} {
		pipe := filepath.Join(t.TempDir(), "policy.yaml")
		testkit.OK(t, syscall.Mkfifo(pipe, 0o600))
		args = append(args, pipe)
		if args[0] == "proxy" {
			args = append(args, "--", "cat")
		}
		cmd := exec.CommandContext(t.Context(), "woulddeny", args...)
		testkit.OK(t, cmd.Start())
		writer, err := os.OpenFile(pipe, os.O_WRONLY, 0) // it returns once the command has begun to read
		testkit.OK(t, err)
		testkit.OK(t, cmd.Process.Signal(syscall.SIGTERM))
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != exitError {
			t.Errorf("%s: %v", args[0], err)
		}
		testkit.OK(t, writer.Close())
	}
}

func TestAirlineVerdicts(t *testing.T) {
	reference := testkit.Shared(t, "reference") + "/"
	for policy, want := range map[string]int{"tuned": 0, "strict": 1} {
		out, code := cli(t, "check", reference+"traffic/airline.jsonl", "--data", t.TempDir(),
			"--baseline", reference+"policies/airline-current.yaml",
			"--candidate", reference+"policies/airline-"+policy+".yaml",
			"--thresholds", reference+"gate.yaml")
		if code != want {
			t.Errorf("exit %d:\n%s", code, out)
		}
	}
}

func TestCommandsOnWholeFilesCollectLessOftenUnlessGOGCIsSet(t *testing.T) {
	const before = 77
	defer debug.SetGCPercent(debug.SetGCPercent(before))
	// Each command fails at once, after it has chosen.
	missing := t.TempDir() + "/missing/file.json"
	for _, c := range []struct {
		gogc string
		args []string
		want int
	}{
		{"", []string{"check", missing}, batchGCPercent},
		{"", []string{"import", missing}, batchGCPercent},
		{"", []string{"demo", "--output", missing}, batchGCPercent},
		{"", []string{"convert", missing}, before},
		{"50", []string{"check", missing}, before},
	} {
		t.Setenv("GOGC", c.gogc)
		execute(t.Context(), append(c.args, "--data", t.TempDir()), nil, io.Discard, io.Discard)
		if got := debug.SetGCPercent(before); got != c.want {
			t.Errorf("GOGC=%s %s: the percent is %d, want %d", c.gogc, c.args[0], got, c.want)
		}
	}
}
