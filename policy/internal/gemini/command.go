package gemini

import (
	"regexp"
	"strings"

	"github.com/woulddeny/woulddeny/policy/shell"
	"github.com/woulddeny/woulddeny/toolcall"
)

// mostBytesRead bounds the work on one command, whose text is read again at each level of nesting.
const mostBytesRead = 4 * shell.MaxSize

// withHeuristics applies the engine's own opinion of a command. It has one only where no rule's condition matched.
func (d *decision) withHeuristics(command string, v ruling) ruling {
	if command == "" || v.action == toolcall.Deny || v.action == toolcall.Unknown {
		return v
	}
	words, ok := looseWords(command, dropVariable)
	if !ok {
		return v
	}
	dir := d.arguments.Get("dir_path").Str
	switch {
	case !d.workspace.holds(".", dir):
		return stricter(v, outside)
	case isDangerous(words):
		return stricter(v, dangerous)
	case v.action == toolcall.Ask && (safety{&d.workspace, dir}).knownSafe(words):
		return safeCommand
	}
	return v
}

// withParts makes the ruling on a whole command as strict as that on any of its parts.
// r is the rule that matched the whole, or nil.
func (d *decision) withParts(command string, r *rule, v ruling) ruling {
	if command == "" || v.action == toolcall.Deny || v.action == toolcall.Unknown {
		return v
	}
	s, err := split(command)
	switch {
	case err != nil:
		return unknown(err.Error())
	case s.refused:
		return stricter(v, unreadable)
	case s.redirects && (r == nil || !r.allowsRedirection):
		v = stricter(v, redirected)
	}
	for _, part := range s.parts {
		if inner, wrapped := unwrap(part); wrapped {
			v = stricter(v, d.part(inner))
		}
		if part != command {
			v = stricter(v, d.part(part))
		}
	}
	return v
}

// part decides a part of a command by the rules alone: no part counts as known safe or dangerous.
func (d *decision) part(command string) ruling {
	if v, ok := d.parts[command]; ok {
		return v
	}
	d.bytesRead += len(command)
	if d.bytesRead > mostBytesRead {
		return unknown(shell.ErrTooDeep.Error())
	}
	r, v := d.firstMatch(partText(command, d.arguments.Get("dir_path")))
	d.note(command, v)
	v = d.withParts(command, r, v)
	if d.parts == nil {
		d.parts = map[string]ruling{}
	}
	d.parts[command] = v
	return v
}

// strictness has UNKNOWN above ASK, since it may hide a denial.
var strictness = map[toolcall.Action]int{toolcall.Allow: 0, toolcall.Ask: 1, toolcall.Unknown: 2, toolcall.Deny: 3}

// stricter picks one of two verdicts. Of equal ones it keeps the first, unless only the second names a written rule.
func stricter(first, second ruling) ruling {
	if first.action == second.action && first.by != nil && first.by.Line == 0 && second.by.Line > 0 {
		return second
	}
	if strictness[second.action] > strictness[first.action] {
		return second
	}
	return first
}

var wrapper = regexp.MustCompile(
	`(?i)^(?:(\S+/)?(?:ba|z)?sh\s+-c|cmd\.exe\s+/c|(?:powershell|pwsh)(?:\.exe)?\s+(?:-NoProfile\s+)?-Command)\s+`)

// unwrap gives the script of bash -c and its like. Any other flag, as in bash -lc, hides the script.
func unwrap(command string) (script string, wrapped bool) {
	opening := wrapper.FindString(command)
	if opening == "" {
		return "", false
	}
	script = trim(command[len(opening):])
	last := len(script) - 1
	if last < 1 || script[0] != script[last] || script[0] != '"' && script[0] != '\'' {
		return script, true
	}
	if script[0] == '"' && strings.HasSuffix(trim(opening), "-c") {
		if words, ok := looseWords(script, keepVariable); ok && len(words) == 1 {
			return words[0], true
		}
	}
	return script[1:last], true
}
