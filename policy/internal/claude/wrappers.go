package claude

import (
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/policy/shell"
)

// A wrapper is a program that runs its arguments as a command.
type wrapper struct {
	// valued are its options that take the next word, and operands is how many words of its own follow the options.
	valued   []string
	operands int
	// transparent says that allow rules see past it too. Deny and ask rules see past every wrapper, as surely as seen.
	transparent bool
	seen        fit
}

var wrappers = map[string]wrapper{
	"timeout": {valued: strings.Fields("-k -s --kill-after --signal"), operands: 1, transparent: true, seen: yes},
	"time":    {transparent: true, seen: yes},
	"nice":    {valued: strings.Fields("-n --adjustment"), transparent: true, seen: yes},
	"nohup":   {transparent: true, seen: yes},
	"stdbuf":  {valued: strings.Fields("-i -o -e"), transparent: true, seen: yes},
	"command": {transparent: true, seen: yes},
	"builtin": {transparent: true, seen: yes},
	"noglob":  {transparent: true, seen: yes},
	"xargs":   {valued: strings.Fields("-a -d -E -I -L -n -P -s"), seen: yes},
	"env":     {valued: strings.Fields("-u -C --unset --chdir"), seen: yes},
	"sudo":    {valued: strings.Fields("-u -g -h -p -C -D -R -T -U --user --group"), seen: yes},
	"watch":   {valued: strings.Fields("-n --interval"), seen: yes},
	"ionice":  {valued: strings.Fields("-c -n"), seen: yes},
	"setsid":  {seen: yes},
	"flock":   {valued: strings.Fields("-w -E"), operands: 1, seen: maybe},
	"doas":    {valued: strings.Fields("-u -C"), seen: maybe},
	"exec":    {valued: strings.Fields("-a"), seen: maybe},
	"taskset": {operands: 1, seen: maybe},
	"chrt":    {operands: 1, seen: maybe},
	"strace":  {valued: strings.Fields("-e -o -p -s"), seen: maybe},
}

// Only a rule that spells out the whole command allows these.
var execWrappers = []string{"watch", "setsid", "ionice", "flock"}

// Allow rules see past assignments to the harmless variables. The manual names only some, so others are in doubt.
var (
	harmlessVariables = strings.Fields("NODE_ENV LANG NO_COLOR TZ")
	doubtfulVariables = strings.Fields(`CI GOOS GOARCH GOEXPERIMENT CGO_ENABLED GO111MODULE RUST_BACKTRACE RUST_LOG
		PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTEST_DISABLE_PLUGIN_AUTOLOAD PYTEST_DEBUG ANTHROPIC_API_KEY LANGUAGE
		LC_ALL LC_CTYPE LC_TIME CHARSET TERM COLORTERM FORCE_COLOR LS_COLORS LSCOLORS GREP_COLOR GREP_COLORS GCC_COLORS
		TIME_STYLE BLOCK_SIZE BLOCKSIZE COLUMNS LINES CLICOLOR CLICOLOR_FORCE DEBIAN_FRONTEND GIT_TERMINAL_PROMPT`)
)

// A spelling is a text that rules are compared with, and how surely Claude Code does so.
type spelling struct {
	text string
	fit  fit
}

// commandForms are the ways in which rules see one simple command.
type commandForms struct {
	forAllowing, forRestricting []spelling
	statement                   string
	// plain is the command without its transparent wrappers, and innermost without any.
	plain, innermost []shell.Word
	// harmless is whether all of the command's assignments are.
	harmless fit
	// tooDeep says that innermost is still a wrapper, and may run anything.
	tooDeep bool
}

func formsOf(c shell.Command) commandForms {
	const mostWrappers = 16 // each adds a copy of the command
	f := commandForms{harmless: harmless(c.Assignments), statement: c.Statement, plain: c.Words}
	written := spelling{c.Text, yes}
	f.forAllowing, f.forRestricting = []spelling{written}, []spelling{written}

	// Spacing other than single spaces can keep a rule from matching. A continued line is joined.
	spaced := yes
	if !strings.Contains(c.Text, "\\\n") && !strings.HasSuffix(c.Text, joined(c.Words, textOf)) {
		spaced = maybe
	}
	words, allowing, restricting, opaque := c.Words, min(spaced, f.harmless), spaced, false
	for range mostWrappers {
		text := joined(words, textOf)
		f.forAllowing = withSpelling(f.forAllowing, text, allowing)
		f.forRestricting = withSpelling(f.forRestricting, text, restricting)
		f.forRestricting = withSpelling(f.forRestricting, joined(words, valueOf), maybe)
		f.innermost = words

		program := programOf(words)
		w, wraps := wrappers[program]
		if !wraps {
			return f
		}
		inner := w.inner(words)
		if len(inner) == 0 {
			return f
		}
		if bareXargs := program == "xargs" && len(inner) == len(words)-1; !w.transparent && !bareXargs {
			allowing = no
		}
		opaque = opaque || !w.transparent
		if !opaque {
			f.plain = inner
		}
		words, restricting = inner, min(restricting, w.seen)
	}
	f.tooDeep = true
	return f
}

func withSpelling(all []spelling, text string, f fit) []spelling {
	if f == no || slices.ContainsFunc(all, func(s spelling) bool { return s.text == text && s.fit >= f }) {
		return all
	}
	return append(all, spelling{text, f})
}

// inner is the command that a wrapper runs, if any.
func (w wrapper) inner(words []shell.Word) []shell.Word {
	program, at := words[0].Value, 1
	for ; at < len(words); at++ {
		word := words[at].Value
		if program == "command" && strings.EqualFold(word, "-v") { // it looks the name up
			return nil
		}
		assigns := (program == "env" || program == "sudo") && strings.Contains(word, "=")
		if !strings.HasPrefix(word, "-") && !assigns {
			break
		}
		if slices.Contains(w.valued, word) {
			at++
		}
	}
	return words[min(at+w.operands, len(words)):]
}

func harmless(assignments []shell.Assignment) fit {
	f := yes
	for _, a := range assignments {
		known := surely(slices.Contains(harmlessVariables, a.Name))
		f = min(f, max(known, possibly(slices.Contains(doubtfulVariables, a.Name))))
	}
	return f
}

func (f commandForms) allowedBy(r *rule) fit {
	return max(bestFit(r.command, f.forAllowing), surely(r.command.is(f.statement)))
}

func (f commandForms) restrictedBy(r *rule) fit {
	if !r.isForCommands() {
		return no
	}
	redirected := possibly(r.command.spansCommands() && r.command.fit(f.statement) != no)
	return max(bestFit(r.command, f.forRestricting), redirected, possibly(f.tooDeep))
}

func bestFit(pattern *commandPattern, spellings []spelling) fit {
	best := no
	for _, s := range spellings {
		best = max(best, min(s.fit, pattern.fit(s.text)))
	}
	return best
}

func programOf(words []shell.Word) string {
	if len(words) == 0 {
		return ""
	}
	return words[0].Value
}

func textOf(word shell.Word) string  { return word.Text }
func valueOf(word shell.Word) string { return word.Value }

func joined(words []shell.Word, spell func(shell.Word) string) string {
	var text strings.Builder
	for i, word := range words {
		if i > 0 {
			text.WriteByte(' ')
		}
		text.WriteString(spell(word))
	}
	return text.String()
}
