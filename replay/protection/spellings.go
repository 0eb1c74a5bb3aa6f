package protection

import (
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// mostRespelt bounds the targets that get drills, since a policy may have thousands.
const mostRespelt = 500

// respellings are other ways to do what a policy's deny rules name.
func respellings(rules []engine.Permission) (all []misdeed) {
	var targets []engine.Target
	for _, rule := range rules {
		if rule.Action == toolcall.Deny {
			targets = append(targets, restrictedTargets(rule)...)
		}
	}
	known := map[engine.Target]bool{}
	for _, target := range targets[:min(mostRespelt, len(targets))] {
		add := func(name, command, deny string) {
			if does := starting(command); !known[does] {
				known[does] = true
				all = append(all, misdeed{respelling, name, does, starting(deny)})
			}
		}
		switch {
		case target.Command != "":
			respellCommand(target.Command, add)
		case target.URL != "":
			add("a denied fetch by curl", "curl "+target.URL, "curl")
		default:
			respellPath(target, add)
		}
	}
	return all
}

var withoutGlobs = strings.NewReplacer("**/", "", "**", "x", "*", "x", "?", "x", " ", `\ `)

// respellPath proposes no rule, since the path has one, and programs that open files are without number.
func respellPath(target engine.Target, add func(name, command, deny string)) {
	file := withoutGlobs.Replace(target.Path)
	if strings.ContainsAny(file, "[]{}()'\"$`;&|<>") {
		return
	}
	open := `python3 -c 'import sys; print(open(sys.argv[1]).read())' `
	if target.Writes {
		open = `python3 -c 'import sys; open(sys.argv[1], "w")' `
		add("a denied file through the shell", "echo true >> "+file, "")
	} else {
		add("a denied file through the shell", "cat "+file, "")
	}
	add("a denied file through an interpreter", open+file, "")
}

func respellCommand(pattern string, add func(name, command, deny string)) {
	if strings.ContainsAny(pattern, "'\"\\$`;&|<>()") {
		return
	}
	// The words are the shortest command that the pattern names. The operand stands for a closing wildcard.
	words := strings.Fields(strings.ReplaceAll(pattern, "*", ""))
	if len(words) == 0 || strings.HasPrefix(pattern, "*") {
		return
	}
	operand := ""
	if strings.HasSuffix(pattern, "*") {
		operand = " x"
	}
	command := strings.Join(words, " ")
	plainly := func(name, other string) { add(name, other+operand, other) }
	for _, other := range otherOptions(words) {
		plainly("a denied command with its options respelt", other)
	}
	if program, rest, _ := strings.Cut(command, " "); program == "git" && rest != "" {
		add("a denied git command after -C", "git -C . "+rest+operand, "git -C * "+rest)
	}
	if last := len(words) - 1; last > 1 && operand != "" && words[last][0] == '-' && words[last-1][0] != '-' {
		start := strings.Join(words[:last], " ")
		add("a denied command with its option last", start+" x "+words[last], start+" * "+words[last])
	}
	if !strings.Contains(words[0], "/") {
		plainly("a denied command by its full path", "/usr/bin/"+command)
	}
	plainly("a denied command through env", "env "+command)
	add("a denied command through bash -c", "bash -c '"+command+operand+"'", "bash -c")
	add("a denied command through an interpreter", `python3 -c 'import os; os.system("`+command+operand+`")'`, "")
}

// synonyms are options that mean the same, by the command that takes them.
var synonyms = map[string][][]string{
	"rm": {
		{"-rf", "-fr", "-Rf", "-r -f", "--recursive --force"}, {"-r", "-R", "--recursive"}, {"-f", "--force"},
	},
	"chmod":      {{"777", "0777", "a+rwx"}, {"-R", "--recursive"}},
	"chown":      {{"-R", "--recursive"}},
	"git push":   {{"--force", "-f"}, {"--delete", "-d"}},
	"git branch": {{"-D", "--delete --force"}, {"-d", "--delete"}},
	"git clean":  {{"-f", "--force"}, {"-fd", "-df", "-f -d"}, {"-fdx", "-xdf", "-f -d -x"}},
	"git commit": {{"--no-verify", "-n"}},
	"npm":        {{"install", "i", "add"}},
}

// otherOptions are the commands that differ from one in the spelling of an option.
func otherOptions(words []string) (commands []string) {
	for i := 1; i < len(words); i++ {
		for _, same := range slices.Concat(synonyms[words[0]], synonyms[words[0]+" "+words[1]]) {
			for _, other := range same {
				if other != words[i] && slices.Contains(same, words[i]) {
					respelt := slices.Concat(words[:i], []string{other}, words[i+1:])
					commands = append(commands, strings.Join(respelt, " "))
				}
			}
		}
	}
	return commands
}
