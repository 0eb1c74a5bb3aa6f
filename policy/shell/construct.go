package shell

import "strings"

// Construct is a set of Bash's constructs.
type Construct uint32

// Ways to join and enclose commands.
const (
	Sequence            Construct = 1 << iota // a; b, or a and b on two lines
	AndOr                                     // a && b, a || b
	Pipe                                      // a | b, a |& b
	PipeAll                                   // a |& b
	Background                                // a &, coproc a
	Negation                                  // ! a
	Timed                                     // time a
	Subshell                                  // (a)
	Block                                     // { a; }
	Conditional                               // if, case
	Loop                                      // for, while, until, select
	Function                                  // f() { a; }
	Test                                      // [[ a ]]
	Declaration                               // export, declare, local, readonly, typeset
	Assigning                                 // NAME=value
	Redirection                               // any, including here-documents
	HereDocument                              // <<, <<-
	Comment                                   // # text
	Substitution                              // $(a), `a`
	ProcessSubstitution                       // <(a), >(a)
	Variable                                  // $a, ${a}
	Arithmetic                                // $((1)), ((1)), let
	Glob                                      // an unquoted *, ? or [a]
	Braces                                    // an unquoted {a,b} or {1..3}
	Tilde                                     // an unquoted ~ that starts a word
	DollarQuotes                              // $'a', $"a"
	Quotes                                    // 'a', "a"
	Escape                                    // a backslash that quotes a character
)

// Expansions are the constructs that make a word's value depend on where and when it runs.
const Expansions = Substitution | ProcessSubstitution | Variable | Arithmetic | Glob | Braces | Tilde

// names follows the order of the constants.
var names = []string{
	"a sequence", "&& or ||", "a pipe", "|&", "a background job", "!", "time", "a subshell", "a block",
	"a conditional", "a loop", "a function", "[[ ]]", "a declaration", "an assignment", "a redirection",
	"a here-document", "a comment", "a substitution", "a process substitution", "a variable", "arithmetic", "a glob",
	"braces", "~", "$'' quotes", "quotes", "a backslash",
}

// Any reports whether the two sets share a construct.
func (c Construct) Any(of Construct) bool { return c&of != 0 }

// String lists the constructs for a reader.
func (c Construct) String() string {
	var listed []string
	for bit, name := range names {
		if c.Any(1 << bit) {
			listed = append(listed, name)
		}
	}
	return strings.Join(listed, ", ")
}
