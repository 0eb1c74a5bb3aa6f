package proxy

import (
	"bufio"
	"context"
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func TestLeavesNoProcessBehind(t *testing.T) {
	const start = `trap '' TERM; sleep 600 & echo $$,$!; `
	for name, c := range map[string]struct {
		script string
		stop   func(stdin, stdout io.Closer, signal func())
	}{
		"end of input": {start + "wait", func(stdin, _ io.Closer, _ func()) { _ = stdin.Close() }},
		"signal":       {start + "wait", func(_, _ io.Closer, signal func()) { signal() }},
		"client leaves": {start + "while echo; do sleep 0.1; done",
			func(_, stdout io.Closer, _ func()) { _ = stdout.Close() }},
		"server dies": {start + "exit", func(io.Closer, io.Closer, func()) {}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, done := record(t, Options{}), make(chan error)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			stdin, toProxy := io.Pipe()
			fromProxy, stdout := io.Pipe()
			go func() {
				_, err := r.Stdio(ctx, []string{"sh", "-c", c.script}, stdin, stdout, nil)
				done <- err
			}()
			pids, err := bufio.NewReader(fromProxy).ReadString('\n')
			testkit.OK(t, err)
			c.stop(toProxy, fromProxy, cancel)
			testkit.OK(t, <-done)
			eventually(t, "the server and its child are gone", func() bool {
				states, _ := exec.Command("ps", "-o", "state=", "-p", strings.TrimSpace(pids)).Output()
				return strings.Trim(string(states), "Z \n") == ""
			})
			r.expect("tool")
		})
	}
}

func TestAnswersCallsInFlightFirst(t *testing.T) {
	// Like the Go SDK's, this server drops its work when its input ends.
	result := testkit.File(t, "result", resultLine(1, "late", ""))
	script := "read line; (sleep 0.3; cat " + result + ") & cat >/dev/null"
	r := record(t, Options{})
	if out, _, code := r.script(script, callLine(1, "t", "")); out != resultLine(1, "late", "") || code != 0 {
		t.Errorf("got %q and code %d", out, code)
	}
	r.expect("result", `["late"]`)
}

func TestServerThatDiesOrNeverAnswers(t *testing.T) {
	for _, script := range []string{
		"read line; printf half; echo why >&2; exit 7",
		"cat >/dev/null; echo half; echo why >&2; exit 7",
	} {
		r := record(t, Options{Grace: 100 * time.Millisecond})
		out, stderr, code := r.script(script, callLine(`"a"`, "t", ""))
		answer, ok := strings.CutPrefix(out, "half\n")
		if !ok || gjson.Get(answer, "[id,error.code]").Raw != `["a",-32000]` || stderr != "why\n" || code != 7 {
			t.Errorf("got %q, %q and code %d", out, stderr, code)
		}
		r.expect("status", `["protocol_error"]`)
	}
}
