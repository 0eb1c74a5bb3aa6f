package gemini

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"

	"github.com/woulddeny/woulddeny/toolcall"
)

const (
	// commandKey comes before every commandPrefix and commandRegex, since they too are sought in the arguments' JSON.
	commandKey     = `"command":"`
	longestPattern = 2048
	matchTimeLimit = 2 * time.Second
)

// A condition is what a rule asks of the arguments.
type condition struct {
	// key and written are as in the file.
	key, written string
	// needle is set for a prefix, and pattern for the others.
	needle  string
	pattern *regexp2.Regexp
	// literal is in every text that the pattern matches.
	// commandStart starts every command that the condition holds for.
	literal, commandStart string
	// plainEscape is an escape, such as \A, that means something in other languages and only its letter in JavaScript.
	plainEscape string
}

func prefixCondition(prefix string) *condition {
	quoted := toolcall.Text(prefix)
	start := string(quoted[1 : len(quoted)-1])
	return &condition{key: "commandPrefix", written: prefix, needle: commandKey + start, commandStart: start}
}

// repeatedGroup is as coarse as the loader's own test: the two marks need not belong to one group.
var repeatedGroup = regexp.MustCompile(`\([^)]*[*+?{].*\)[*+?{]`)

func patternCondition(key, written string) (*condition, error) {
	source := written
	if key == "commandRegex" {
		source = commandKey + written
	}
	if len(utf16.Encode([]rune(source))) > longestPattern {
		return nil, fmt.Errorf("is longer than %d characters; split it into several rules", longestPattern)
	}
	c := &condition{key: key, written: written}
	strict, err := c.asJavaScript(source)
	if err != nil {
		return nil, err
	}
	if c.pattern, err = regexp2.Compile(strict, regexp2.ECMAScript); err != nil {
		return nil, fmt.Errorf("is not a JavaScript regular expression: %w", err)
	}
	if repeatedGroup.MatchString(source) {
		return nil, errors.New("has *, +, ? or { both inside and after parentheses; write (a|) in place of (a)?")
	}
	c.pattern.MatchTimeout = matchTimeLimit
	c.literal = literalStart(source)
	if start, ok := strings.CutPrefix(c.literal, commandKey); ok {
		c.commandStart = start
	}
	return c, nil
}

var plainStart = regexp.MustCompile(`^[\w "':/,=@-]*`)

// literalStart is the plain text that every match of a pattern starts with.
func literalStart(source string) string {
	start := plainStart.FindString(source)
	switch rest := source[len(start):]; {
	case start == "" || hasAlternatives(rest):
		return ""
	case strings.IndexAny(rest, "*?{") == 0:
		return start[:len(start)-1]
	}
	return start
}

// hasAlternatives reports whether a pattern may have a | outside all parentheses.
func hasAlternatives(source string) bool {
	if strings.Contains(source, "[") { // a class may hold a parenthesis
		return strings.Contains(source, "|")
	}
	depth := 0
	for i := 0; i < len(source); i++ {
		switch source[i] {
		case '\\':
			i++
		case '(':
			depth++
		case ')':
			depth--
		case '|':
			if depth == 0 {
				return true
			}
		}
	}
	return false
}

// asJavaScript removes what regexp2 understands and JavaScript does not.
func (c *condition) asJavaScript(source string) (string, error) {
	const escapeLetters = "bBcdDfknrsStuvwWx"
	var out strings.Builder
	inClass := false
	for i := 0; i < len(source); i++ {
		char, rest := source[i], source[i+1:]
		switch {
		case char == '\\' && rest != "":
			i++
			char = source[i]
			if char < utf8.RuneSelf && unicode.IsLetter(rune(char)) && strings.IndexByte(escapeLetters, char) < 0 {
				c.plainEscape = source[i-1 : i+1]
			} else {
				out.WriteByte('\\')
			}
		case char == '[' && inClass:
			out.WriteByte('\\')
		case char == '[' || char == ']':
			inClass = char == '['
		case char == '(' && !inClass && len(rest) > 1 && rest[0] == '?' && strings.IndexByte(":=!<", rest[1]) < 0:
			return "", fmt.Errorf("has (%s, which JavaScript lacks; for either letter case, write [Aa]", rest[:2])
		}
		out.WriteByte(char)
	}
	return out.String(), nil
}

// holds looks in the text that patternText gives. It fails if a pattern takes too long, or if it would have to run
// one after another has.
func (c *condition) holds(text string, overran bool) (bool, error) {
	switch {
	case c.pattern == nil:
	case !strings.Contains(text, c.literal):
		return false, nil
	case overran:
		return false, errors.New("an earlier pattern took too long")
	default:
		return c.pattern.MatchString(text)
	}
	for {
		_, rest, found := strings.Cut(text, c.needle)
		if !found {
			return false, nil
		}
		// A tab or a line break is an escape in JSON, so it does not end a prefix.
		next, _ := utf8.DecodeRuneInString(rest)
		if next == '"' || isSpace(next) || strings.HasPrefix(rest, `\"`) {
			return true, nil
		}
		text = rest
	}
}

// isSpace is JavaScript's \s.
func isSpace(r rune) bool { return r == '\uFEFF' || r != '\u0085' && unicode.IsSpace(r) }

func trim(text string) string { return strings.TrimFunc(text, isSpace) }
