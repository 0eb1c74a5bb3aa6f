package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

var (
	// promptLine is a command after "$ ", and the lines of output that are shown below it.
	promptLine = regexp.MustCompile("(?m)^\\$ (.*)\n((?:(?:[^$`\n].*)?\n)*)")
	// needsTools finds a command that takes more than Go and a shell.
	needsTools = regexp.MustCompile(`(?m)^\$ .*(curl -s|mcp-server-everything)`)
	shellBlock = regexp.MustCompile("(?s)```sh\n.*?```")
	// commandInBlock is a command's name and its arguments.
	commandInBlock = regexp.MustCompile(`(?m)^woulddeny ((?:rollout |policy )?[a-z]+)(.*)`)
	longFlag       = regexp.MustCompile(` --[a-z-]+`)
	namedBlock     = regexp.MustCompile("(?s)`([\\w.-]+\\.\\w+)`:\n\n```\\w*\n(.*?)```")
	linkToFile     = regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`)
	heading        = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor    = regexp.MustCompile(`[^\w -]`)
)

func manualPages(t *testing.T) map[string]string {
	paths, err := filepath.Glob(filepath.Join(testkit.Root(), "docs", "*.md"))
	testkit.OK(t, err)
	below, err := filepath.Glob(filepath.Join(testkit.Root(), "docs", "*", "*.md"))
	testkit.OK(t, err)
	paths = append(paths, below...)
	pages := map[string]string{}
	for _, path := range append(paths, filepath.Join(testkit.Root(), "README.md")) {
		pages[path] = contentOf(t, path)
	}
	return pages
}

func TestTheManualsCommandsRun(t *testing.T) { runManual(t, false) }

// runManual runs the pages that need other tools, or those that do not.
func runManual(t *testing.T, withTools bool) {
	for path, text := range manualPages(t) {
		if needsTools.MatchString(text) == withTools {
			t.Run(filepath.Base(path), func(t *testing.T) {
				t.Parallel()
				runPage(t, text)
			})
		}
	}
}

// runPage runs each line that starts with "$ ". A block that follows a file's name and a colon is that file.
func runPage(t *testing.T, text string) {
	dir := t.TempDir()
	cli(t, "demo", "--sample", filepath.Join(dir, "data"))
	testkit.OK(t, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(filepath.Join(testkit.Root(), "examples"))))
	text = strings.NewReplacer("127.0.0.1:7878", freeAddress(t), "127.0.0.1:4222", freeAddress(t)).Replace(text)
	for _, file := range namedBlock.FindAllStringSubmatch(text, -1) {
		testkit.OK(t, os.WriteFile(filepath.Join(dir, file[1]), []byte(file[2]), 0o600))
	}
	for _, match := range promptLine.FindAllStringSubmatch(text, -1) {
		command, shown := match[1], match[2]
		if server, inBackground := strings.CutSuffix(command, " &"); inBackground {
			log := startDaemon(t, "sh", "-c", `cd "$0" && exec `+server, dir).log.Name()
			eventually(t, "the server listens", func() bool { return strings.Contains(contentOf(t, log), "listening") })
			continue
		}
		// A reader who asks a server too early asks again.
		if strings.Contains(command, "/v1/verdict") || strings.Contains(command, "rollout status") {
			eventually(t, command+" prints "+shown, func() bool { return runShown(t, dir, command, shown) == nil })
		} else if err := runShown(t, dir, command, shown); err != nil {
			t.Error(err)
		}
	}
}

// runShown fails unless the command prints the shown lines in their order. Spacing does not count, and … is any text.
func runShown(t *testing.T, dir, command, shown string) error {
	cmd := exec.CommandContext(t.Context(), "sh", "-c", command)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	code := cmd.ProcessState.ExitCode()
	givesVerdict := strings.Contains(command, " check ") || strings.Contains(command, " mirror ")
	if err != nil && (!givesVerdict || code != exitNoGo && code != exitInconclusive) {
		return fmt.Errorf("%s: %w\n%s", command, err, out)
	}
	rest := " " + strings.Join(strings.Fields(string(out)), " ")
	for _, piece := range strings.FieldsFunc(shown, func(r rune) bool { return r == '…' || r == '\n' }) {
		piece = strings.Join(strings.Fields(piece), " ")
		if strings.HasPrefix(piece, "GO") {
			piece = " " + piece // NO-GO must not pass for it
		}
		var found bool
		if _, rest, found = strings.Cut(rest, piece); !found {
			return fmt.Errorf("%s does not print %q in its place:\n%s", command, piece, out)
		}
	}
	return nil
}

// Commands that need a server or the reader's own files cannot be run, but must exist with their flags.
func TestTheManualNamesRealFlagsAndFiles(t *testing.T) {
	for path, text := range manualPages(t) {
		blocks := shellBlock.FindAllString(strings.ReplaceAll(text, "\\\n", " "), -1)
		for _, match := range commandInBlock.FindAllStringSubmatch(strings.Join(blocks, "\n"), -1) {
			command := match[1]
			ownArguments, _, _ := strings.Cut(match[2], " -- ")
			help, _ := cli(t, append(strings.Fields(command), "--help")...)
			for _, flag := range longFlag.FindAllString(ownArguments, -1) {
				if !strings.Contains(help, flag+" ") && !strings.Contains(help, flag+"[") {
					t.Errorf("%s: %s has no%s", filepath.Base(path), command, flag)
				}
			}
		}
		for _, link := range linkToFile.FindAllStringSubmatch(text, -1) {
			target := filepath.Join(filepath.Dir(path), cmp.Or(link[1], filepath.Base(path)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which is missing", filepath.Base(path), link[1])
			} else if link[2] != "" && !hasAnchor(contentOf(t, target), link[2]) {
				t.Errorf("%s links to %s#%s, which is no heading", filepath.Base(path), link[1], link[2])
			}
		}
	}
}

func hasAnchor(page, anchor string) bool {
	return slices.ContainsFunc(heading.FindAllStringSubmatch(page, -1), func(match []string) bool {
		return anchor == strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
	})
}
