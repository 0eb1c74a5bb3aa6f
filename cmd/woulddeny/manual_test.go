package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func manualPages(t *testing.T) map[string]string {
	paths, err := filepath.Glob(filepath.Join(testkit.Root(), "docs", "*.md"))
	testkit.OK(t, err)
	pages := map[string]string{}
	for _, path := range append(paths, filepath.Join(testkit.Root(), "README.md")) {
		text, err := os.ReadFile(path)
		testkit.OK(t, err)
		pages[path] = string(text)
	}
	return pages
}

// A line that starts with "$ " is run. In the README, the verdict that it shows must be the one printed.
func TestTheManualsCommandsRun(t *testing.T) {
	for path, text := range manualPages(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			for _, folder := range []string{"data", "examples"} {
				testkit.OK(t, os.CopyFS(filepath.Join(dir, folder), os.DirFS(filepath.Join(testkit.Root(), folder))))
			}
			for _, m := range regexp.MustCompile(`(?m)^\$ (.*)\n((?:GO|NO-GO|INCONCLUSIVE) .*)?`).FindAllStringSubmatch(text, -1) {
				cmd := exec.CommandContext(t.Context(), "sh", "-c", m[1])
				cmd.Dir = dir
				out, err := cmd.CombinedOutput()
				exit, _ := errors.AsType[*exec.ExitError](err)
				isVerdict := exit != nil && strings.Contains(m[1], " check ") && (exit.ExitCode() == 1 || exit.ExitCode() == 3)
				if err != nil && !isVerdict || !strings.Contains(string(out), m[2]) {
					t.Errorf("%s: %v\n%s", m[1], err, out)
				}
			}
		})
	}
}

// Commands that need a server or the reader's own files cannot be run, but must exist with their flags.
func TestTheManualNamesRealFlagsAndFiles(t *testing.T) {
	for path, text := range manualPages(t) {
		for _, m := range regexp.MustCompile(`(?m)^woulddeny ((?:rollout |policy )?[a-z]+)(.*)`).FindAllStringSubmatch(strings.Join(regexp.MustCompile("(?s)```sh\n.*?```").FindAllString(strings.ReplaceAll(text, "\\\n", " "), -1), "\n"), -1) {
			help, _ := cli(t, append(strings.Fields(m[1]), "--help")...)
			own, _, _ := strings.Cut(m[2], " -- ")
			for _, flag := range regexp.MustCompile(` --[a-z-]+`).FindAllString(own, -1) {
				if !strings.Contains(help, flag+" ") {
					t.Errorf("%s: %s has no%s", filepath.Base(path), m[1], flag)
				}
			}
		}
		for _, m := range regexp.MustCompile(`\]\(([\w./-]+)(#[\w-]+)?\)`).FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), m[1])); err != nil {
				t.Errorf("%s links to %s, which is missing", filepath.Base(path), m[1])
			}
		}
	}
}
