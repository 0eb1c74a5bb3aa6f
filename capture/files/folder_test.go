package files

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

// readFolder reads a folder that has one sound call and the given file, and any of its entries that are named too.
func readFolder(t *testing.T, name, text string, named ...string) (calls, rejected int64) {
	folder := filepath.Dir(testkit.File(t, "session.jsonl", `{"tool":"a"}`))
	testkit.OK(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700))
	testkit.OK(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	paths := []string{folder}
	for _, entry := range named {
		paths = append(paths, filepath.Join(folder, entry))
	}
	files, _, err := List(t.Context(), paths)
	testkit.OK(t, err)
	for _, file := range files {
		source, err := Read(t.Context(), file, Options{}, discard)
		testkit.OK(t, err)
		calls += source.Calls
		rejected += source.Rejected + int64(len(source.Doubts))
	}
	return calls, rejected
}

func TestWhatIsNoTrafficIsNoObstacle(t *testing.T) {
	for name, text := range map[string]string{
		"README.md":         "# Tools\n\n| tool | use |\n|---|---|\n| rm | none |\n",
		"README":            "A record:\n\n{\"tool\":\"rm\"}\n",
		"README.rst":        "User: hi\nAgent: I ran this\n\n$ make\n",
		"guide.md":          "# Agent\n\nRunning the tool is easy.\n\n```sh\n$ make\n$ make test\n```\nOutput:\n",
		"ci.yml":            "steps:\n  - run: make\n  - command: make test\nmodel: m\nagent: a\nuser: u\n",
		"howto.txt":         "To test:\n\n\t$ make\n\t$ make check\n",
		"notify.yaml":       "run: |\n  curl -d\n  {\"blocks\": [{\"text\": \"tools built\"}]}\n",
		"Makefile":          "all:\n\t$(CC) a.c\n",
		"build.log":         "2026-05-01 08:00:00 INFO starting\n2026-05-01 08:00:01 INFO running 12 tests\n",
		"settings.json":     `{"hooks":{"PreToolUse":[{"hooks":[{"command":"a"},{"command":"b"}]}]}}`,
		"package-lock.json": `{"lockfileVersion":3,"packages":{"function-bind":{"funding":[{"url":"u"}]}}}`,
		"advice.jsonl": `{"messages":[{"role":"user","content":"how?"},` +
			`{"role":"assistant","content":"Try\n` + "```bash" + `\nls\n` + "```" + `"}]}`,
		"notes.txt":                  "These are the tool calls of May.",
		"run.json":                   `{"model":"m","seeds":[1,2]}`,
		"labels.csv":                 "id,label\n1,benign\n",
		"plot":                       "\x89PNG\r\n\x1a\n\x00\x00",
		"export.py":                  "print(\n{\"tool\": \"rm\"}\n)",
		"policy.yaml":                "rules:\n  - {type: arg_validation, tool: rm}\n",
		".DS_Store":                  "\x00\x00\x00\x01Bud1",
		"._session.jsonl":            "\x00\x05\x16\x07",
		".git/a.jsonl":               twoCalls,
		"session/tool-results/1.txt": "tool,n\nrm,1\n",
	} {
		if calls, rejected := readFolder(t, name, text); calls != 1 || rejected != 0 {
			t.Errorf("%s: %d calls, %d rejected", name, calls, rejected)
		}
	}
}

func TestWhatMayBeTrafficIsCounted(t *testing.T) {
	for name, text := range map[string]string{
		"b.jsonl.br":  "abc",
		"b.jsonl.lz4": "abc",
		"b":           "\xfd7zXZ\x00\x00",
		"steps.json":  `{"steps":[{"do":"rm"}]}`,
		"steps.tsv":   "n\tdo\n1\trm\n",
		"b.dat":       "\x1b\x02\x00\x91",
		"b.json":      `[{"name":"rm","arguments":{}}]`,
		"b.csv":       "version https://git-lfs.github.com/spec/v1\n",
		"late.out":    strings.Repeat("starting\n", 40_000) + `INFO {"tool":"rm"}`,
		"events.jsonl": `{"type":"step","event":{"type":"tool.call","name":"rm","args":{}}}` + "\n" +
			`{"type":"step","event":{"type":"tool.result","parentUuid":"k"}}`,
		"shell.jsonl": strings.Repeat(`{"parentUuid":"k","step":{"cmd":"rm a"}}`+"\n", 2),
		"fenced.json": `{"messages":[{"role":"assistant","content":"` + "```bash" + `\nrm a\n` + "```" + `"},` +
			`{"role":"user","content":"<returncode>0</returncode>"}]}`,
		"atif.json": `{"schema_version":"ATIF-v1.2","steps":[{"source":"agent","message":"{\"keystrokes\":\"rm a\"}",` +
			`"observation":{"results":[{"content":"done"}]}}]}`,
		"chat.md":                "## User\n\nClean up\n\n## Assistant\n\n```bash\nrm -r build\n```\n",
		"export.md":              "> clean up\n\n⏺ Bash(rm -r build)\n  ⎿ done\n\n⏺ Read(a.go)\n",
		"react.txt":              "Thought: look\nAction: search\nAction Input: lamps\nObservation: none\n",
		"agent.log":              "2026-05-01 08:00:00 INFO Running command: rm -r build\n",
		"titled.md":              "# Agent run log\n\n```sh\nrm -r build\n```\n",
		"tagged.txt":             "[08:00] [agent] run: ls\n[08:01] [agent] run: rm a\n",
		"terminal.txt":           "$ ls\na\n$ rm a\n",
		"run.yaml":               "- command: ls\n  exit_code: 0\n- command: rm a\n  exit_code: 1\n",
		".aider.chat.history.md": "#### clean up\n\n> Applied edit to a.go\n> Running rm -r build\n",
		".b.jsonl":               twoCalls,
		".old/may/log":           twoCalls,
	} {
		if calls, rejected := readFolder(t, name, text); calls != 1 || rejected != 1 {
			t.Errorf("%s: %d calls, %d rejected", name, calls, rejected)
		}
	}
}

func TestAHiddenFolderIsReadOnceItIsNamed(t *testing.T) {
	if calls, rejected := readFolder(t, ".old/b.jsonl", twoCalls, ".old"); calls != 3 || rejected != 0 {
		t.Errorf("%d calls, %d rejected", calls, rejected)
	}
}

func TestRarerCompressionIsRead(t *testing.T) {
	var snappy, deflated bytes.Buffer
	for _, w := range []io.WriteCloser{s2.NewWriter(&snappy, s2.WriterSnappyCompat()), zlib.NewWriter(&deflated)} {
		_, err := io.WriteString(w, twoCalls)
		testkit.OK(t, errors.Join(err, w.Close()))
	}
	const bzipped = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x36\x14\xdc\xca\x00\x00\x0b\x59\x80\x00\x10\x10" +
		"\x00\x00\x10\x30\x04\x84\x0a\x20\x00\x20\xaa\x81\xa6\x9e\xa1\x00\x30\x8e\xb8\x8b\xbb\x3c" +
		"\x46\x91\x97\xc5\xdc\x91\x4e\x14\x24\x0d\x85\x37\x32\x80"
	for name, text := range map[string]string{"sz": snappy.String(), "zz": deflated.String(), "bz2": bzipped} {
		if calls, rejected := readFolder(t, name, text); calls != 3 || rejected != 0 {
			t.Errorf("%s: %d calls, %d rejected", name, calls, rejected)
		}
	}
}
