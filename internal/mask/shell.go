package mask

import (
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// longestScript bounds what the parser gets, whose stack grows with nesting. Longer texts are split loosely.
	longestScript = 64 << 10
	// deepestScript is how many times a script may be quoted within another.
	deepestScript = 4
)

// A command is the words of one simple command, with what the script says of its standard input and output.
type command struct {
	words, input []word
	outputFile   string
}

// inScript finds the secrets that a text gives to commands. The text need not be a script, or a whole one.
func inScript(text string, depth int) (found []span) {
	if depth > deepestScript || !strings.ContainsAny(text, " \t=") {
		return nil
	}
	visit := func(c command) {
		for _, secret := range c.secrets() {
			found = append(found, secret.span())
		}
		// Any word may be a script for bash -c, ssh or a file that is being written.
		for _, w := range append(c.words, c.input...) {
			if len(w.text) < len(text) && strings.ContainsAny(w.text, " \t\n") {
				for _, s := range inScript(w.text, depth+1) {
					found = append(found, w.slice(s.start, s.end).span())
				}
			}
		}
	}
	if len(text) > longestScript || !parseCommands(text, visit) {
		splitCommands(text, visit)
	}
	for i, s := range found {
		found[i] = span{min(s.start, s.end, len(text)), min(s.end, len(text))}
	}
	return found
}

// parseCommands visits nothing unless the whole text is a script.
func parseCommands(text string, visit func(command)) bool {
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(text), "")
	if err != nil {
		return false
	}
	piped := map[*syntax.Stmt][]word{}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Comment:
			comment := wordBuilder{source: text}
			comment.add(int(node.Pos().Offset())+1, int(node.End().Offset()), inSingleQuotes)
			visit(command{input: []word{comment.word()}})
		case *syntax.BinaryCmd:
			if node.Op == syntax.Pipe || node.Op == syntax.PipeAll {
				piped[node.Y] = commandOf(text, lastOf(node.X)).output()
			}
		case *syntax.Stmt:
			c := commandOf(text, node)
			c.input = append(c.input, piped[node]...)
			visit(c)
		}
	}
	return true
}

// lastOf is the last statement of a pipeline.
func lastOf(statement *syntax.Stmt) *syntax.Stmt {
	if pipeline, ok := statement.Cmd.(*syntax.BinaryCmd); ok {
		return pipeline.Y
	}
	return statement
}

func commandOf(source string, statement *syntax.Stmt) (c command) {
	wordOf := func(w *syntax.Word, escaped func(byte) bool) word {
		b := wordBuilder{source: source}
		b.addParts(w.Parts, escaped)
		return b.word()
	}
	var assignments []*syntax.Assign
	var arguments []*syntax.Word
	switch cmd := statement.Cmd.(type) {
	case *syntax.CallExpr:
		assignments, arguments = cmd.Assigns, cmd.Args
	case *syntax.DeclClause:
		assignments = cmd.Args
	}
	for _, a := range assignments {
		if a.Value != nil {
			b := wordBuilder{source: source}
			b.add(int(a.Pos().Offset()), int(a.Value.Pos().Offset()), inSingleQuotes)
			b.addParts(a.Value.Parts, unquoted)
			c.words = append(c.words, b.word())
		}
	}
	for _, argument := range arguments {
		c.words = append(c.words, wordOf(argument, unquoted))
	}
	for _, r := range statement.Redirs {
		switch {
		case r.Hdoc != nil:
			c.input = append(c.input, hereDocument(wordOf(r.Hdoc, inSingleQuotes)))
		case r.Op == syntax.WordHdoc:
			c.input = append(c.input, wordOf(r.Word, unquoted))
		case r.Op == syntax.RdrOut || r.Op == syntax.AppOut:
			c.outputFile = wordOf(r.Word, unquoted).text
		}
	}
	return c
}

// hereDocument leaves off the last line break, and the delimiter, which the parser's positions may include.
func hereDocument(body word) word {
	end := strings.LastIndexByte(body.text, '\n')
	if end < 0 {
		return body
	}
	return body.slice(0, end)
}

var (
	// looseToken is what ends a command, or else a word. A quote that is not closed on its line is a plain character.
	looseToken = regexp.MustCompile(`\\\n|[\n;&|()` + "`" + `]|(?:"(?:\\.|[^"\\\n])*"|'[^'\n]*'|\\.|\$\(|[^\s;&|()` +
		"`" + `\\])+`)
	loosePart = regexp.MustCompile(`"(?:\\.|[^"\\])*"|'[^']*'|(?:\\.|[^"'])+`)
)

// splitCommands is for what no shell would run: a command that was cut short or is quoted in prose, or a permission
// rule such as Bash(mysql -px *).
func splitCommands(text string, visit func(command)) {
	var c command
	for _, token := range looseToken.FindAllStringIndex(text, -1) {
		raw := text[token[0]:token[1]]
		switch {
		case raw == "\\\n":
		case len(raw) == 1 && strings.Contains("\n;&|()`", raw):
			visit(c)
			before := c
			c = command{}
			if raw == "|" {
				c.input = before.output()
			}
		default:
			c.words = append(c.words, looseWord(text, token[0], strings.TrimSuffix(raw, ":*")))
		}
	}
	visit(c)
}

func looseWord(source string, offset int, raw string) word {
	b := wordBuilder{source: source}
	for _, part := range loosePart.FindAllStringIndex(raw, -1) {
		start, end := offset+part[0], offset+part[1]
		switch source[start] {
		case '"':
			b.add(start+1, end-1, inDoubleQuotes)
		case '\'':
			b.add(start+1, end-1, inSingleQuotes)
		default:
			b.add(start, end, unquoted)
		}
	}
	return b.word()
}

// inWords finds the secrets in a command that is given as a list of words: for each word, the stretches within it.
func inWords(texts []string) [][]span {
	// The words are laid end to end, with a gap, so that an offset tells its word.
	var c command
	b := wordBuilder{source: strings.Join(texts, " ")}
	offset := 0
	for _, text := range texts {
		b.text, b.at = nil, nil
		b.add(offset, offset+len(text), inSingleQuotes)
		c.words = append(c.words, b.word())
		offset += len(text) + 1
	}
	found := make([][]span, len(texts))
	for _, secret := range c.secrets() {
		s := secret.span()
		for i, w := range c.words {
			if whole := w.span(); whole.start <= s.start && s.end <= whole.end {
				found[i] = append(found[i], span{s.start - whole.start, s.end - whole.start})
			}
		}
	}
	return found
}
