package codex

import (
	"path"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/policy/shell"
)

// maxWrappers is how many wrappers Codex looks through. It takes a command under more for dangerous.
const maxWrappers = 8

// isDangerous reports whether Codex finds a forced rm in a command. Unlike the rules, this search reaches into any
// script, and through sudo, env and trap.
func isDangerous(command []string, wrappers int) (bool, error) {
	if wrappers > maxWrappers {
		return true, nil
	}
	if len(command) == 0 {
		return false, nil
	}
	if script, found := scriptOf(command); found {
		return holdsDanger(script, wrappers+1)
	}
	arguments := command[1:]
	switch path.Base(command[0]) {
	case "rm":
		return forces(arguments), nil
	case "sudo":
		return isDangerous(arguments, wrappers+1)
	case "env":
		return isDangerous(afterEnvironment(arguments), wrappers+1)
	case "trap":
		if len(arguments) > 0 && arguments[0] == "--" {
			arguments = arguments[1:]
		}
		if len(arguments) > 0 && !strings.HasPrefix(arguments[0], "-") {
			return isDangerous([]string{"sh", "-c", arguments[0]}, wrappers+1)
		}
	}
	return false, nil
}

// holdsDanger looks at the literal words of each command in a script.
func holdsDanger(text string, wrappers int) (bool, error) {
	script, err := shell.Parse(text)
	if err != nil {
		return false, err
	}
	var doubt error
	for _, command := range script.Commands {
		if command.Timing != nil || len(command.Words) == 0 || !isLiteral(command.Words[0]) {
			continue
		}
		var words []string
		for _, word := range command.Words {
			if isLiteral(word) {
				words = append(words, word.Value)
			}
		}
		dangerous, err := isDangerous(words, wrappers)
		switch {
		case dangerous && hasOddLineBreak(text, script):
			return false, errOddSyntax
		case dangerous:
			return true, nil
		case err != nil:
			doubt = err
		}
	}
	return false, doubt
}

func forces(arguments []string) bool {
	if end := slices.Index(arguments, "--"); end >= 0 {
		arguments = arguments[:end]
	}
	return slices.ContainsFunc(arguments, func(argument string) bool {
		if strings.HasPrefix(argument, "--") {
			return argument == "--force"
		}
		return strings.HasPrefix(argument, "-") && strings.Contains(argument, "f")
	})
}

// afterEnvironment is the command that env runs.
func afterEnvironment(arguments []string) []string {
	for i, argument := range arguments {
		assigns := strings.Index(argument, "=") > 0 && argument[0] != '-'
		if argument == "--" {
			return arguments[i+1:]
		} else if !assigns && argument != "-i" && argument != "--ignore-environment" {
			return arguments[i:]
		}
	}
	return nil
}
