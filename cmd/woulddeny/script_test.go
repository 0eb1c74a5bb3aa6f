package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"woulddeny": main, "nats-node": natsNode, "duckdb-floor": loadWithDuckDB, "opa-peer": decideWithOPA,
	})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("DATA", filepath.Join(testkit.Root(), "data"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":  exits,
			"json":   jsonIs,
			"repeat": repeat,
		},
	})
}

// exits CODE ARGS… runs woulddeny and expects that exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if err := ts.Exec("woulddeny", args[1:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// json PATH VALUE… compares parts of stdout.
func jsonIs(ts *testscript.TestScript, _ bool, args []string) {
	for ; len(args) > 0; args = args[2:] {
		if got := gjson.Get(ts.ReadFile("stdout"), args[0]).String(); got != args[1] {
			ts.Fatalf("%s is %q, want %q", args[0], got, args[1])
		}
	}
}

// repeat FILE COUNT LINE appends a line many times, with its number in place of <n>.
func repeat(ts *testscript.TestScript, _ bool, args []string) {
	file, err := os.OpenFile(ts.MkAbs(args[0]), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	ts.Check(err)
	count, err := strconv.Atoi(args[1])
	ts.Check(err)
	for n := range count {
		fmt.Fprintln(file, strings.ReplaceAll(args[2], "<n>", strconv.Itoa(n)))
	}
	ts.Check(file.Close())
}

// cli runs a command in this process.
func cli(t testing.TB, args ...string) (stdout string, code int) {
	t.Helper()
	var out, errs strings.Builder
	code = execute(t.Context(), args, strings.NewReader(""), &out, &errs)
	if code == exitError {
		t.Fatalf("woulddeny %s: %s", strings.Join(args, " "), errs.String())
	}
	return out.String(), code
}

// cliJSON runs a command with --format json, and parses what it prints.
func cliJSON(t testing.TB, args ...string) gjson.Result {
	t.Helper()
	out, _ := cli(t, slices.Concat(args, []string{"--format", "json"})...)
	return gjson.Parse(out)
}

func contentOf(t testing.TB, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	testkit.OK(t, err)
	return string(text)
}

func sample(name string) string { return filepath.Join(testkit.Root(), "data", name) }
