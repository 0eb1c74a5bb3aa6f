package codex

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/woulddeny/woulddeny/internal/text/hint"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/shell"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A loader gives one file the three functions with which it states its rules.
type loader struct {
	policy *Policy
	file   string
	// examples wait for the file's end, since a later host_executable bears on them.
	examples []example
}

// An example is a command that a rule says it matches, or does not.
type example struct {
	rule    *rule
	command []string
	matches bool
}

func (p *Policy) load(source engine.Source) error {
	l := &loader{policy: p, file: source.File}
	err := run(source, starlark.StringDict{
		"prefix_rule":     starlark.NewBuiltin("prefix_rule", l.prefixRule),
		"network_rule":    starlark.NewBuiltin("network_rule", l.networkRule),
		"host_executable": starlark.NewBuiltin("host_executable", l.hostExecutable),
	})
	if err != nil {
		return err
	}
	for _, e := range l.examples {
		if err := e.check(p.executables); err != nil {
			return fmt.Errorf("%s:%d: %w", e.rule.File, e.rule.Line, err)
		}
	}
	return nil
}

func (e example) check(executables map[string][]string) error {
	alone := map[string][]*rule{}
	for _, program := range []string{e.command[0], path.Base(e.command[0])} {
		if slices.Contains(e.rule.pattern[0], program) {
			alone[program] = []*rule{e.rule}
		}
	}
	switch matched := matching(alone, executables, e.command) != nil; {
	case e.matches && !matched:
		return fmt.Errorf("the pattern does not match the example %q; change one of them", commandLine(e.command))
	case !e.matches && matched:
		return fmt.Errorf("the pattern matches %q, which is in not_match; change one of them", commandLine(e.command))
	}
	return nil
}

var actions = map[string]toolcall.Action{"allow": toolcall.Allow, "prompt": toolcall.Ask, "forbidden": toolcall.Deny}

func actionOf(decision string) (toolcall.Action, error) {
	if action, known := actions[decision]; known {
		return action, nil
	}
	return "", fmt.Errorf("unknown decision %q; %s", decision,
		hint.Nearest(decision, []string{"allow", "prompt", "forbidden"}))
}

func (l *loader) prefixRule(
	thread *starlark.Thread, fn *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple,
) (starlark.Value, error) {
	var words, matches, others starlark.Value
	decision, justification := "allow", ""
	err := starlark.UnpackArgs(fn.Name(), args, named, "pattern", &words, "decision?", &decision,
		"match?", &matches, "not_match?", &others, "justification?", &justification)
	if err != nil {
		return nil, err
	}
	action, err := actionOf(decision)
	if err != nil {
		return nil, err
	}
	prefix, err := patternOf(words)
	if err != nil {
		return nil, err
	}
	if hasBlankJustification(named) {
		return nil, errBlankJustification
	}
	r := newRule(prefix, action, l.file, outermostLine(thread))
	r.justification = justification
	l.policy.rules = append(l.policy.rules, r)
	r.addTo(l.policy.byProgram)
	if err := l.addExamples(r, matches, true); err != nil {
		return nil, err
	}
	return starlark.None, l.addExamples(r, others, false)
}

var errBlankJustification = errors.New("the justification is empty; write one, or leave it out")

func hasBlankJustification(named []starlark.Tuple) bool {
	return slices.ContainsFunc(named, func(pair starlark.Tuple) bool {
		text, _ := starlark.AsString(pair[1])
		return pair[0] == starlark.String("justification") && strings.TrimSpace(text) == ""
	})
}

func patternOf(value starlark.Value) (pattern, error) {
	list, ok := value.(*starlark.List)
	if !ok || list.Len() == 0 {
		return nil, errors.New(`the pattern must be a list of words, such as ["git", "push"]`)
	}
	var words pattern
	for item := range list.Elements() {
		choices := textsOf(item)
		if word, single := item.(starlark.String); single {
			choices = []string{string(word)}
		}
		if len(choices) == 0 {
			return nil, fmt.Errorf("word %d of the pattern must be a string, or a list of one or more strings",
				len(words)+1)
		}
		words = append(words, choices)
	}
	return words, nil
}

// textsOf is nil unless the value is a list of strings.
func textsOf(value starlark.Value) []string {
	list, ok := value.(*starlark.List)
	if !ok {
		return nil
	}
	texts := []string{}
	for item := range list.Elements() {
		text, ok := item.(starlark.String)
		if !ok {
			return nil
		}
		texts = append(texts, string(text))
	}
	return texts
}

func (l *loader) addExamples(r *rule, value starlark.Value, matches bool) error {
	if value == nil {
		return nil
	}
	list, ok := value.(*starlark.List)
	if !ok {
		return errors.New(`match and not_match must be lists of commands, such as ["git push"]`)
	}
	for item := range list.Elements() {
		command := textsOf(item)
		if line, ok := item.(starlark.String); ok {
			command = splitExample(string(line))
		}
		if len(command) == 0 {
			return errors.New("an example must be a command with balanced quotes, or a list of its words")
		}
		l.examples = append(l.examples, example{rule: r, command: command, matches: matches})
	}
	return nil
}

// examplePiece matches what an example keeps as it is, or else one character that means something only in a script.
var examplePiece = regexp.MustCompile(`(?s)'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[|&;<>()$` + "`\n]")

// splitExample gives the words of an example, or nil. Codex honours only quotes and spaces there, so | is a word.
func splitExample(line string) []string {
	escaped := examplePiece.ReplaceAllStringFunc(line, func(piece string) string {
		switch {
		case piece == "\n":
			return " "
		case len(piece) == 1:
			return `\` + piece
		}
		return piece
	})
	script, err := shell.Parse("example " + escaped) // so that the first word is no keyword or assignment
	if err != nil {
		return nil
	}
	return script.Commands[0].Values()[1:]
}

func (l *loader) networkRule(
	thread *starlark.Thread, fn *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple,
) (starlark.Value, error) {
	var host, protocol, decision, justification string
	err := starlark.UnpackArgs(fn.Name(), args, named,
		"host", &host, "protocol", &protocol, "decision", &decision, "justification?", &justification)
	if err != nil {
		return nil, err
	}
	if decision == "deny" {
		decision = "forbidden"
	}
	action, err := actionOf(decision)
	protocols := []string{"http", "https", "https_connect", "http-connect", "socks5_tcp", "socks5_udp"}
	host = strings.TrimRight(strings.ToLower(strings.TrimSpace(host)), ".")
	switch {
	case err != nil:
		return nil, err
	case !slices.Contains(protocols, protocol):
		return nil, fmt.Errorf("unknown protocol %q; %s", protocol, hint.Nearest(protocol, protocols))
	case host == "" || strings.ContainsAny(host, "/?#* \t"):
		return nil, errors.New("the host must be one name or address, without scheme, path or wildcard")
	case hasBlankJustification(named):
		return nil, errBlankJustification
	}
	text := protocol + " to " + host
	r := networkRule{host: hostPort.ReplaceAllString(host, "$1"), Rule: engine.Rule{
		ID: "network_rule " + text, File: l.file, Line: outermostLine(thread), Action: action, Text: text,
	}}
	l.policy.network = append(l.policy.network, r)
	return starlark.None, nil
}

var hostPort = regexp.MustCompile(`^([^:]+|\[.*\]):\d+$`)

func (l *loader) hostExecutable(
	_ *starlark.Thread, fn *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple,
) (starlark.Value, error) {
	var name string
	var list starlark.Value
	if err := starlark.UnpackArgs(fn.Name(), args, named, "name", &name, "paths", &list); err != nil {
		return nil, err
	}
	paths := textsOf(list)
	if name == "" || strings.Contains(name, "/") || paths == nil {
		return nil, errors.New(`write a bare name and a list of paths: host_executable("git", ["/usr/bin/git"])`)
	}
	for i, written := range paths {
		if !path.IsAbs(written) || path.Base(written) != name {
			return nil, fmt.Errorf("the path %q must be absolute and end in /%s", written, name)
		}
		paths[i] = path.Clean(written)
	}
	l.policy.executables[name] = paths
	return starlark.None, nil
}
