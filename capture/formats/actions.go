package formats

import (
	"regexp"
	"strings"
	"sync"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// The signs that a file in which no call was found is a record of actions all the same.
// A manual shows commands too, so those count only beside an agent's turns or beside what they returned.
type actionSigns struct {
	// An event and a report each tell of an action by themselves: one in JSON, the other in a line of text.
	event, report *regexp.Regexp
	// command is a command as a document would show it, and prompt one behind a shell's prompt.
	command, prompt *regexp.Regexp
	// logged is a command at the margin, where a log has it and a manual in plain text does not.
	logged *regexp.Regexp
	// title is a first line that calls the file an agent's log.
	title *regexp.Regexp
	// outcome is what a command returned.
	outcome       *regexp.Regexp
	agent, person *regexp.Regexp
}

var signsOfActions = sync.OnceValue(func() actionSigns {
	anyOf := func(patterns ...string) *regexp.Regexp {
		return regexp.MustCompile(`(?im)` + strings.Join(patterns, "|"))
	}
	const (
		// stamp is the time with which a log's line starts, and the level or logger that may follow it.
		stamp = `^\W{0,5}(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d[^\n]{0,80}?`
		// start allows for a heading, a quotation, a bullet, bold type or a tag such as [agent].
		start = `^[^\w\n]{0,12}(?:\w+\] ?)?`
		shell = `(?:bash|sh|shell|zsh|console|powershell|\w+_command)`
	)
	speaker := func(names string) *regexp.Regexp {
		return anyOf(
			// In settings, a key such as model or user is in small letters.
			`(?:`+start+`|`+stamp+`\b)(?-i:`+names+`|`+strings.ToUpper(names)+`)(?: \([^\n)]*\))?[*_ ]*(?:[:>\]]|\r?$)`,
			`^(?:#+ |\*\*|\[)(?:`+names+`)(?:[*:\]]|\r?$)|^(?:`+names+`)>`,
			`\b(?:role|speaker)"?\s*:\s*"?(?:`+names+`)\b`)
	}
	return actionSigns{
		event: anyOf(
			`"(?:command|cmd|command_?line|keystrokes|action|action_?input|tool_?input|tool_?args)"`+
				`\s*:\s*(?:"[^"]|\[\s*")`,
			`"(?:name|function|fn)"\s*:\s*"[^"]+"\s*,\s*"(?:args|arguments|input|params)"\s*:\s*["{]`,
			`"(?:\w*type|\w*kind|event)"\s*:\s*"[\w.-]*(?:tool|function|shell|command)[-_.:]?`+
				`(?:call|use|invo|exec|run|start|begin|request)\w*"`),
		report: anyOf(
			`(?:`+start+`|`+stamp+`\b)(?:(?:running|executing|executed|ran|calling|called|invoking|invoked) `+
				`(?:the )?(?:shell |bash )?(?:tool|command|function)\b[*_]*(?::| [^\n ]+\r?$| \S*[(_`+"`"+`'"])`+
				`|tool[-_ ](?:call|use)[*_]*(?:: *\S| \w+[=(])|action input:|applied edit to )`,
			stamp+`(?:\$ \S|\b(?:exec|executing|tool|cmd|command)[:=] ?\S)`,
			`^[^\w\n]{0,4}[⏺●•] (?:\w+\(|(?-i:Ran) \S)`,
			`^> Running \S|^\s*tool_calls:\s*\n\s*- `,
			`<(?:execute_\w+|tool[-_]call|tool[-_]use|function=\w+|invoke name=)[^\n<>]*>`),
		command: anyOf("```"+shell+`\b`, start+`(?:action|command|cmd|run|ran|running|executing|tool)[*_]*: *\S`,
			`<(?:command|bash)>`, `\b(?:ran|running|executing):? `+"`"),
		prompt: anyOf(`^[ \t>]*(?:\[\w+\] ?|\S+@\S+)?\$ \S`),
		logged: anyOf(`^(?:\[[^\]\n]+\] ?|\S+@\S+|> )*\$ \S`,
			`^(?:agent|assistant|shell|bash)> \S|^(?:/bin/)?(?:ba|z)sh -lc `,
			`(?:^(?:\[[^\]\n]+\] ?|step \d+\W+|(?:agent|assistant) )*|`+stamp+`\b)`+
				`(?:action|command|cmd|exec|run|ran|executing|executed|tool|bash|shell)[:\]] +\S`),
		title: anyOf(`\A\W*[^\n]{0,40}\b(?:agent|assistant|session|claude|codex|gemini)\b[^\n]{0,20}` +
			`\b(?:log|transcript|trajectory)\b`),
		outcome: anyOf(start+`(?:observation|(?:command|terminal) output)[*_]*:`, `"observation:`, `<returncode>`,
			start+`(?:exit|return)[-_ ]?(?:code|status)[*_]*[:= ]+\d`),
		agent:  speaker(`Assistant|assistant|Agent|AI|Thought|Claude|Codex|Gemini|Copilot|Cursor`),
		person: speaker(`User|Human|You`),
	}
})

var unescapeText = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\u003c`, "<", `\u003e`, ">")

// ShowsActions reports whether a file's start plainly records what an agent did, as events or as commands in text.
// A document needs more to be taken for such a record than a log does.
func ShowsActions(head reader.Head, isDocument bool) bool {
	signs, text := signsOfActions(), head.Text
	has := func(count int, sign *regexp.Regexp) bool { return len(sign.FindAllStringIndex(text, count)) == count }
	if head.StartsAsJSON() && !isDocument {
		if has(2, signs.event) {
			return true
		}
		// In a conversation, a command that nothing answers is only advice.
		text = unescapeText.Replace(text)
		return has(2, signs.report) || has(1, signs.outcome) && (has(1, signs.command) || has(1, signs.prompt))
	}
	if has(2, signs.report) {
		return true
	}
	if !isDocument && (has(1, signs.report) || has(2, signs.event) || has(2, signs.logged)) {
		return true
	}
	if !has(1, signs.command) && !has(1, signs.prompt) && !has(1, signs.report) {
		return false
	}
	return has(1, signs.title) || has(2, signs.outcome) ||
		has(2, signs.agent) || has(1, signs.agent) && has(1, signs.person)
}
