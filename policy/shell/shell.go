// Package shell reads a Bash script into the simple commands that it holds. It runs and expands nothing.
//
// The coding agents' permission rules match simple commands, and each agent gives up on a different set of
// constructs. A Script therefore says both what the commands are and which constructs surround them.
package shell

import (
	"errors"
	"fmt"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// MaxSize is the longest script that Parse reads, in bytes.
const MaxSize = 1 << 20

// The errors of Parse. They quote nothing of the script, so a decision may repeat them.
var (
	ErrSyntax  = errors.New("the command is not valid Bash")
	ErrTooLong = fmt.Errorf("the command is longer than %d MiB", MaxSize>>20)
	ErrTooDeep = errors.New("the command is nested too deeply, or chains too many commands")
)

// Script is a parsed script.
type Script struct {
	// Commands are the simple commands at any depth, in the order in which they start in the text.
	Commands []Command
	// Redirects are all redirections, including those of subshells, blocks and loops.
	Redirects []Redirect
	// Has is every construct that occurs anywhere in the script.
	Has Construct
	// Tree is for an engine that must know more than the fields above.
	Tree *syntax.File
}

// Command is a simple command. Declarations such as export count as commands.
type Command struct {
	// Text is the source of the assignments and words. Statement also has the redirections around them,
	// but no closing ; or & and no here-document's body.
	Text, Statement string
	// Timing is the "time" or "time -p" that stands before the command. It is a keyword, so it is none of the words.
	Timing []string
	// Assignments come before the words. A command may have only assignments or only redirections.
	Assignments []Assignment
	Words       []Word
	Redirects   []Redirect
	// Within is the constructs that enclose the command, such as Pipe, Subshell or Substitution.
	Within Construct
}

// Values are the values of the command's words.
func (c Command) Values() []string {
	values := make([]string, len(c.Words))
	for i, word := range c.Words {
		values[i] = word.Value
	}
	return values
}

// Assignment is NAME=value.
type Assignment struct {
	Name  string
	Value Word
}

// Redirect is one redirection.
type Redirect struct {
	// Descriptor is the 2 of 2>&1, or empty. Operator is as written: >, >>, >&, <<, <<< and so on.
	Descriptor, Operator string
	// Target is a file, a descriptor, a here-string or a here-document's delimiter.
	Target Word
}

// Writes reports whether the redirection opens its target as a file for writing.
func (r Redirect) Writes() bool {
	if r.Operator == ">&" {
		return !r.Target.Literal() || strings.Trim(r.Target.Value, "0123456789-") != ""
	}
	return strings.Contains(r.Operator, ">")
}

// Reads reports whether the redirection opens its target as a file for reading.
func (r Redirect) Reads() bool { return r.Operator == "<" || r.Operator == "<>" }

// Parse reads a script. Its error is ErrSyntax, ErrTooLong or ErrTooDeep.
func Parse(text string) (*Script, error) {
	if len(text) > MaxSize {
		return nil, ErrTooLong
	}
	parser := syntax.NewParser(syntax.Variant(syntax.LangBash), syntax.KeepComments(true))
	tree, err := parser.Parse(&shallowReader{text: strings.NewReader(text)}, "")
	if errors.Is(err, ErrTooDeep) {
		return nil, ErrTooDeep
	} else if err != nil {
		return nil, ErrSyntax
	}
	return collect(text, tree)
}

// shallowReader fails once its caller's stack is deep. The parser recurses without a limit of its own, and reads a
// little at a time, so this is where it can be stopped.
type shallowReader struct {
	text  *strings.Reader
	reads int
}

func (r *shallowReader) Read(into []byte) (int, error) {
	const (
		mostFrames = 2000
		freeReads  = 2 // most scripts end by then, and looking at the stack is slow
	)
	r.reads++
	if r.reads > freeReads && runtime.Callers(mostFrames, make([]uintptr, 1)) > 0 {
		return 0, ErrTooDeep
	}
	return r.text.Read(into)
}
