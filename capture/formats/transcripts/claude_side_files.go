package transcripts

import (
	"io"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/capture/internal/stamp"
	"github.com/woulddeny/woulddeny/toolcall"
)

// sideFiles finds what Claude Code keeps beside a transcript:
//
//	SESSION.jsonl
//	SESSION/tool-results/NAME
//	SESSION/subagents/agent-ID.jsonl
type sideFiles struct {
	// transcript is empty for a stream, which has no side files.
	transcript string
	disk       *stamp.Set
}

// largestSavedResult leaves room in the record for the call's arguments.
const largestSavedResult = toolcall.MaxSize / 2

var (
	savedResult = regexp.MustCompile(`^(?:<persisted-output>|Error: result \([^)]*\) exceeds maximum allowed tokens)`)
	savedName   = regexp.MustCompile(`saved to:? [^\n]*[/\\]tool-results[/\\]([\w.-]*\w)`)
)

// savedResultName reports whether a result only points to a file, and gives the file's name if it can.
// The rest of the path is of the machine that wrote the log, and is never followed.
func savedResultName(text string) (name string, saved bool) {
	if !savedResult.MatchString(text) {
		return "", false
	}
	if match := savedName.FindStringSubmatch(text); match != nil {
		name = match[1]
	}
	return name, true
}

// result is the content of a saved result. It is null, and so unknown, if the file cannot be read whole.
func (s sideFiles) result(session, name string) gjson.Result {
	if s.transcript == "" || name == "" {
		return gjson.Result{}
	}
	folder := filepath.Dir(s.transcript)
	if parent, isSubagent := sessionFolder(folder); isSubagent {
		return s.readSavedResult(parent, path.Join("tool-results", name))
	}
	return s.readSavedResult(folder, path.Join(session, "tool-results", name))
}

// sessionFolder is the folder that holds "subagents", for a folder in or below that.
func sessionFolder(folder string) (string, bool) {
	const mark = string(filepath.Separator) + "subagents" + string(filepath.Separator)
	folder, err := filepath.Abs(folder)
	at := strings.LastIndex(folder+string(filepath.Separator), mark)
	if err != nil || at < 0 {
		return "", false
	}
	return folder[:at], true
}

// readSavedResult stays inside the folder, since the name comes from the log.
func (s sideFiles) readSavedResult(folder, name string) gjson.Result {
	file, err := s.disk.OpenIn(folder, name)
	if err != nil {
		return gjson.Result{}
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, largestSavedResult+1))
	if err != nil || len(content) > largestSavedResult || !utf8.Valid(content) {
		return gjson.Result{}
	}
	value := string(content)
	if path.Ext(name) != ".json" || !reader.IsJSON(value) {
		value = string(toolcall.Text(value))
	}
	if len(value) > largestSavedResult {
		return gjson.Result{}
	}
	return gjson.Parse(strings.TrimSpace(value))
}

// lacksSubagent reports whether a sub-agent's transcript is in none of its places, compressed or not.
// Older versions kept it beside the session's, where a nested sub-agent's also lies.
func (s sideFiles) lacksSubagent(session, id string) bool {
	if s.transcript == "" || id == "" {
		return false
	}
	name := "agent-" + id + ".jsonl"
	return !slices.ContainsFunc([]string{path.Join(session, "subagents", name), name}, func(place string) bool {
		return s.disk.Has(filepath.Dir(s.transcript), place+"*")
	})
}

var notAlphanumeric = regexp.MustCompile(`[^A-Za-z0-9]`)

// startFolder is where a session started, given the first cwd of one of its transcripts. A sub-agent may start further
// down, so the answer is the parent after which Claude Code named the transcripts' folder, if there is one.
func startFolder(transcript, cwd string) string {
	const longestPath = 4096
	folders := filepath.ToSlash(transcript)
	for end := min(len(cwd), longestPath); end > 0; end = strings.LastIndexAny(cwd[:end], `/\`) {
		if strings.Contains("/"+folders, "/"+notAlphanumeric.ReplaceAllString(cwd[:end], "-")+"/") {
			return cwd[:end]
		}
	}
	return cwd
}
