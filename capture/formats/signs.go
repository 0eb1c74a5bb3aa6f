package formats

import (
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"sync"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// callSign matches the ways in which programs write a tool call in JSON, whatever their format.
// It does not match a tool's definition or an empty list of calls. Of JSON inside a string, it matches only
// a model's request, which is how AWS's log records have it.
var callSign = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)"(?:` +
		`(?:tool[-_]?(?:call|use|invocation|request)|function_?call)s?"\s*:\s*(?:\[\s*)?\{\s*"` +
		`|tool(?:_?name)?"\s*:\s*"[^"]` +
		`|(?:\w*type|\w*kind|role|event|stringValue)"\s*:\s*` +
		`"(?:\w*tool[-_.]?(?:call|use|invocation)|tool|` + builtInCalls + `)"` +
		`|type"\s*:\s*"web_?search"\s*,\s*"(?:id|query|action)"` +
		`|(?:toolUse|tool_calls|function_?call)\\"\s*:\s*(?:\[\s*)?\{` +
		`|type\\"\s*:\s*\\"(?:tool_call|tool_use|function_call)\\"` +
		`|tools/call"|ai\.toolCall|execute_tool[ "]|(?:gen_ai\.)?tool\.name")`)
})

// builtInCalls are the types under which OpenAI's Responses and Codex write a call without the word tool.
const builtInCalls = `\w+_call|command_?execution|file_?change|(?:exec_command|patch_apply|web_search)_(?:begin|end)`

// The pattern is too slow for whole files, so it runs only this near to one of these. Some lack their first letter,
// which may be a capital.
var signHints = [][]byte{
	[]byte("tool"), []byte("Tool"), []byte("TOOL"), []byte("function"), []byte(`_call"`),
	[]byte(`_begin"`), []byte(`_end"`), []byte(`xecution"`), []byte(`hange"`), []byte(`earch"`),
}

const beforeHint, afterHint = 40, 160

func hasCallSign(text []byte) bool {
	for _, hint := range signHints {
		for at := 0; ; at += len(hint) {
			next := bytes.Index(text[at:], hint)
			if next < 0 {
				break
			}
			at += next
			if callSign().Match(text[max(0, at-beforeHint):min(len(text), at+afterHint)]) {
				return true
			}
		}
	}
	return false
}

// A signFinder is written a file, and notes whether it shows a tool call. From then on it costs nothing.
type signFinder struct {
	found bool
	// seam is the end of what came before, since a sign may lie across two writes.
	seam []byte
}

func (f *signFinder) Write(p []byte) (int, error) {
	const longestSign = beforeHint + afterHint
	if f.found {
		return len(p), nil
	}
	f.seam = append(f.seam, p[:min(len(p), longestSign)]...)
	f.found = hasCallSign(f.seam) || hasCallSign(p)
	if len(p) > longestSign {
		f.seam = append(f.seam[:0], p[len(p)-longestSign:]...)
	}
	f.seam = f.seam[max(0, len(f.seam)-longestSign):]
	return len(p), nil
}

// ShowsCalls reports whether anything in the rest of a file looks like a tool call.
func ShowsCalls(ctx context.Context, r io.Reader) (bool, error) {
	var finder signFinder
	for !finder.found && ctx.Err() == nil {
		if _, err := io.CopyN(&finder, r, reader.BufferSize); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return false, err
		}
	}
	return finder.found, ctx.Err()
}
