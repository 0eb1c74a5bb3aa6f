package codex

import (
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/policy/shell"
)

// Codex splits a script into commands only if it is plain: words and quotes, joined by &&, ||, ;, | and newlines.
// It reads scripts with tree-sitter's grammar, which departs from Bash's as noted here and in odd.go.

// plainConstructs may occur in a plain script. Assignments are looked at command by command.
const plainConstructs = shell.Sequence | shell.AndOr | shell.Pipe | shell.Quotes | shell.Timed | shell.Assigning

// split gives a plain script's commands. For any other script, it names what is not plain.
func split(text string) (commands [][]string, obstacle string, err error) {
	script, err := shell.Parse(text)
	if err != nil {
		return nil, "", err
	}
	if hasOddName(script) {
		return nil, "", errOddSyntax
	}
	if others := script.Has &^ plainConstructs; others != 0 {
		return nil, others.String(), nil
	}
	for _, command := range script.Commands {
		words, obstacle := plainWords(command)
		if obstacle != "" {
			return nil, obstacle, nil
		}
		if slices.ContainsFunc(command.Words, hasOddSpace) {
			err = errOddSyntax
		}
		commands = append(commands, words)
	}
	if commands == nil {
		return nil, "no command", nil
	}
	if hasOddLineBreak(text, script) {
		return nil, "", errOddSyntax
	}
	return commands, "", err
}

func plainWords(command shell.Command) (words []string, obstacle string) {
	if command.Timing == nil {
		if obstacle := obstacleAtStart(command); obstacle != "" {
			return nil, obstacle
		}
	}
	// To tree-sitter, time is a program, and all that follows are its arguments.
	words = slices.Clone(command.Timing)
	for _, assignment := range command.Assignments {
		if !isPlain(assignment.Value) {
			return nil, "an assignment"
		}
		words = append(words, assignment.Name+"="+assignment.Value.Value)
	}
	for _, word := range command.Words {
		if !isPlain(word) {
			return nil, "a character that a shell may expand"
		}
		words = append(words, word.Value)
	}
	return words, ""
}

func obstacleAtStart(command shell.Command) string {
	switch {
	case len(command.Assignments) > 0:
		return "an assignment"
	case command.Words[0].Has.Any(shell.Quotes):
		return "a quoted program name"
	case command.Words[0].Value == "unset" || command.Words[0].Value == "unsetenv":
		return "unset"
	case strings.Trim(strings.TrimPrefix(command.Words[0].Value, "-"), "0123456789") == "":
		return "a number for a program name"
	}
	return ""
}

// isPlain is isLiteral, but for a $ that stands for itself in double quotes, which is a token to tree-sitter.
func isPlain(word shell.Word) bool {
	return isLiteral(word) && !slices.ContainsFunc(partsOf(word), func(part string) bool {
		return part[0] == '"' && strings.Contains(part, "$")
	})
}

// isLiteral reports whether Codex takes a word as written. It distrusts every character that bash or zsh might expand.
func isLiteral(word shell.Word) bool {
	if !word.Literal() || word.Has.Any(shell.Escape|shell.DollarQuotes) {
		return false
	}
	parts := partsOf(word)
	if word.Value == "" && len(parts) > 1 {
		return false
	}
	return !slices.ContainsFunc(parts, func(part string) bool {
		switch part[0] {
		case '\'':
			return false
		case '"':
			return strings.Contains(part, "\\\n")
		}
		return part[0] == '=' || strings.ContainsAny(strings.ReplaceAll(part, "\\\n", ""), "{}*?[]\\~^#$`")
	})
}

// partsOf cuts the source of a word that has no escapes into its quoted and bare stretches.
func partsOf(word shell.Word) []string {
	// The parser's word may reach into the line's end.
	text := strings.TrimSuffix(strings.TrimSuffix(word.Text, "\r"), "\\\n")
	var parts []string
	for text != "" {
		end := strings.IndexAny(text, `'"`)
		if end == 0 {
			end = strings.IndexByte(text[1:], text[0]) + len(`""`)
		}
		if end < 0 || end > len(text) {
			end = len(text)
		}
		parts, text = append(parts, text[:end]), text[end:]
	}
	return parts
}
