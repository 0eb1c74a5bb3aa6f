package learn

import "github.com/woulddeny/woulddeny/policy/shell"

// simpleCommand is a simple command of a shell script.
type simpleCommand struct {
	// Words end before the first one whose value is not known from the text. Whole says that there is none such.
	Words []string
	Whole bool
	Text  string
}

// simpleCommands lists the simple commands of a Bash script, or none if it is not valid.
func simpleCommands(script string) (all []simpleCommand) {
	parsed, err := shell.Parse(script)
	if err != nil {
		return nil
	}
	for _, simple := range parsed.Commands {
		c := simpleCommand{Text: simple.Text, Whole: true}
		for _, word := range simple.Words {
			c.Whole = c.Whole && word.Literal()
			if c.Whole {
				c.Words = append(c.Words, word.Value)
			}
		}
		all = append(all, c)
	}
	return all
}
