package mask

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	// setting finds the name in NAME=value, --name=value, and in a list such as a=1,name=value.
	setting = regexp.MustCompile(`(?:^|[=,;&])([\w.:/@\[\]-]+)=`)
	// nextSetting ends a value in such a list.
	nextSetting = regexp.MustCompile(`[,;&\s] *[A-Za-z_][\w.-]*=[^=]`)
	// setter is a word after which come a name and its value.
	setter = regexp.MustCompile(`^(?:(?:\w+:)?(?i:set)|config|setx|setenv|ENV)$`)
	// readsSecret is a word that makes a command take a secret from its standard input.
	readsSecret = anyOf(
		`^--(?:[\w-]*(?:password|pass|token|key|secret)-stdin|with-(?:api-)?(?:token|key)|passphrase-fd)`,
		`^(?:login|secrets?|passwd|smbpasswd|htpasswd|kinit|cryptsetup|secret-tool)$`)
	userFlag  = regexp.MustCompile(`^(?:-[uU]|--user(?:name)?)$`)
	shortFlag = regexp.MustCompile(`^-[A-Za-z]$`)
	// accountWord is a subcommand or an option that has to do with signing in or with settings.
	accountWord = regexp.MustCompile(`^[\w./:-]{0,40}(?i:login|logon|signin|auth|user|secret|token|pass|cred|key)` +
		`[\w./:-]{0,40}(?:=|$)|^(?:\w+:)?(?:config|configure|set|connect)$|^/[uU]:`)
	// printfFormat is printf's first argument, when the text comes after it.
	printfFormat = regexp.MustCompile(`^(?:%s|\\n)+$`)
)

// secrets are the words of a command, or the parts of them, that are secrets.
func (c command) secrets() []word {
	var found []word
	afterSetter := false
	for i, w := range c.words {
		found = append(found, inSettings(w)...)
		if i > 0 {
			name := c.words[i-1].text
			if isValueOf(name, w.text, afterSetter) {
				found = append(found, withoutClosers(name, w))
			}
			afterSetter = afterSetter || setter.MatchString(name)
		}
		// A program may stand anywhere: after sudo, env, docker exec or a prompt.
		for _, p := range programs()[path.Base(w.text)] {
			found = append(found, p.secrets(c.words[i+1:min(len(c.words), i+1+mostArguments)])...)
		}
	}
	found = append(found, c.secretInput()...)
	if file := strings.TrimSuffix(path.Base(c.outputFile), ".txt"); namesSecret(file) {
		found = append(found, slices.DeleteFunc(c.output(), func(w word) bool { return !isOneValue(w.text) })...)
	}
	// A guess does not widen what is known to be the secret in its word.
	known := map[int]bool{}
	for _, w := range found {
		known[w.span().end] = true
	}
	found = append(found, slices.DeleteFunc(c.guesses(), func(w word) bool { return known[w.span().end] })...)
	return slices.DeleteFunc(found, func(w word) bool { return isNoSecret(w.text) })
}

// guesses are for programs that usages does not list: values that look like a password, where one could stand.
func (c command) guesses() (found []word) {
	if c.hasWord("mkdir") {
		return nil
	}
	hasUser := c.has(userFlag.MatchString)
	aboutAccounts := hasUser || c.has(accountWord.MatchString)
	for i := 1; i < len(c.words); i++ {
		before, w := c.words[i-1].text, c.words[i]
		value := w.from(strings.LastIndexAny(w.text, ":,=") + 1)
		switch {
		case hasUser && strings.EqualFold(before, "-p") && looksLikePassword(w.text):
			found = append(found, w)
		case strings.HasSuffix(strings.ToLower(strings.TrimSuffix(w.text, value.text)), "id="):
		case (aboutAccounts || shortFlag.MatchString(before)) && looksGenerated(value.text):
			found = append(found, value)
		}
	}
	return found
}

func (c command) has(fits func(string) bool) bool {
	return slices.ContainsFunc(c.words, func(w word) bool { return fits(w.text) })
}

func (c command) hasWord(text string) bool { return c.has(func(w string) bool { return w == text }) }

func isOneValue(text string) bool { return !strings.ContainsAny(text, " \n") }

// output is what the command prints, if its words say so.
func (c command) output() []word {
	if len(c.words) == 0 {
		return nil
	}
	switch c.words[0].text {
	case "cat":
		return slices.Clone(c.input)
	case "echo", "printf", "yes":
		return slices.DeleteFunc(slices.Clone(c.words[1:]), func(w word) bool {
			return slices.Contains([]string{"-n", "-e", "-ne", "-en"}, w.text) || printfFormat.MatchString(w.text)
		})
	}
	return nil
}

func (c command) secretInput() (found []word) {
	if len(c.input) == 0 || c.hasWord("grep") {
		return nil
	}
	if c.has(readsSecret.MatchString) || c.hasWord("sudo") && c.hasWord("-S") || c.hasWord("env") && c.hasWord("add") {
		return c.input
	}
	for _, w := range c.input {
		if c.hasWord("chpasswd") || c.hasWord("base64") && isOneValue(w.text) {
			found = append(found, after(w, ":")...)
		}
	}
	return found
}

// withoutClosers leaves off what follows a value in a literal such as {password: x}.
func withoutClosers(name string, value word) word {
	if !strings.HasSuffix(name, ":") {
		return value
	}
	return value.slice(0, len(strings.TrimRight(value.text, ",}]")))
}

// after is the part of a word behind the first separator, if it has one.
func after(w word, separator string) []word {
	if at := strings.Index(w.text, separator); at >= 0 {
		return []word{w.from(at + len(separator))}
	}
	return nil
}

// inSettings finds the values that a word gives to secret names.
func inSettings(w word) (found []word) {
	if strings.Contains(w.text, "\n") {
		return nil // its lines are read as a script
	}
	for {
		match := setting.FindStringSubmatchIndex(w.text)
		if match == nil {
			return found
		}
		name := w.text[match[2]:match[3]]
		w = w.from(match[1])
		if !namesSecret(name) || strings.HasPrefix(w.text, "=") {
			continue
		}
		end := len(w.text)
		if next := nextSetting.FindStringIndex(w.text); next != nil {
			end = next[0]
		}
		if value := w.slice(0, end); !isFile(value.text) && !isCode(value.text) {
			found = append(found, value)
		}
		w = w.from(end)
	}
}

// isValueOf reports whether a word is a secret, going by the word before it.
func isValueOf(name, value string, afterSetter bool) bool {
	isFlag := strings.HasPrefix(name, "-")
	switch {
	case strings.HasPrefix(value, "-") || strings.ContainsAny(name, "= \n"):
		return false
	case name == "--key" || name == "--secret": // these also take the name of one
		return looksLikePassword(value)
	case !namesSecret(name) || isFile(name) || isFile(value):
		return false
	}
	return isFlag || afterSetter || looksLikePassword(value)
}
