package codex

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/woulddeny/woulddeny/policy/engine"
)

// Limits on one file. Ten thousand plain rules take a tenth of the steps.
const (
	maxFileSize = 4 << 20
	maxSteps    = 2_000_000
)

const writeItOut = "write the rules out in full"

// run runs a file that can reach nothing but the given functions.
func run(source engine.Source, functions starlark.StringDict) error {
	if len(source.Text) > maxFileSize {
		return fmt.Errorf("%s: the file is larger than %d MiB; split it", source.File, maxFileSize>>20)
	}
	options := syntax.FileOptions{TopLevelControl: true, GlobalReassign: true}
	file, err := options.Parse(source.File, source.Text, 0)
	if err == nil {
		err = meterFile(file, functions)
	}
	if err != nil {
		return placed(source, err)
	}
	program, err := starlark.FileProgram(file, functions.Has)
	if err != nil {
		return placed(source, err)
	}
	thread := &starlark.Thread{
		Print:      func(*starlark.Thread, string) {},
		OnMaxSteps: func(thread *starlark.Thread) { thread.Cancel("it takes too many steps; " + writeItOut) },
	}
	thread.SetMaxExecutionSteps(maxSteps)
	if _, err := program.Init(thread, functions); err != nil {
		return placed(source, err)
	}
	return nil
}

// outermostLine is the line at the file's top level that is running. A rule that a function states is placed at the
// function's call, which has the words.
func outermostLine(thread *starlark.Thread) int {
	return int(thread.CallFrame(thread.CallStackDepth() - 1).Pos.Line)
}

// placed words an error as FILE:LINE: what is wrong.
func placed(source engine.Source, err error) error {
	var (
		unparsed   syntax.Error
		unresolved resolve.ErrorList
		failed     *starlark.EvalError
	)
	line, message := int32(1), err.Error()
	switch {
	case errors.As(err, &unparsed):
		line, message = unparsed.Pos.Line, unparsed.Msg
		message += adviceOnSyntax(source.Text, int(line))
	case errors.As(err, &unresolved):
		line, message = unresolved[0].Pos.Line, unresolved[0].Msg
		if strings.HasPrefix(message, "undefined") {
			message += "; put words in quotes, and state rules with prefix_rule(...)"
		}
	case errors.As(err, &failed):
		for _, frame := range failed.CallStack {
			if frame.Pos.Filename() == source.File && frame.Pos.Line > 0 {
				line = frame.Pos.Line
			}
		}
	}
	return fmt.Errorf("%s:%d: %s", source.File, line, message)
}

// extendedSyntax matches an f-string or a type annotation, which Codex's Starlark has and Go's lacks.
var extendedSyntax = regexp.MustCompile(`(?:^|[\s(\[,=+])f["']|^\s*def .*(?:->|:.*\))`)

func adviceOnSyntax(text string, line int) string {
	lines := strings.Split(text, "\n")
	if line >= 1 && line <= len(lines) && extendedSyntax.MatchString(lines[line-1]) {
		return "; f-strings and type annotations are not modelled: join strings with +, and leave types out"
	}
	return ""
}
