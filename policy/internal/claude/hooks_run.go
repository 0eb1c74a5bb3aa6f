package claude

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/child"
	"github.com/woulddeny/woulddeny/toolcall"
)

// This file is the one place where a policy's own code is run.

const (
	// longestHook is far below Claude Code's ten minutes, since a replay has thousands of calls.
	longestHook = 10 * time.Second
	// mostTimeouts in a row end the attempts at a hook.
	mostTimeouts   = 3
	mostHookOutput = 1 << 20
)

var (
	errNotPermitted = errors.New("it is run only by a command that has --run-hooks")
	errTimeout      = errors.New("it did not end in time")
	errTooMuch      = errors.New("it printed more than 1 MiB")
	errFileMissing  = errors.New("it needs a file that is not on this machine")

	// fileMissing is what sh and python say of a missing script, for which both exit with the code that blocks.
	fileMissing = regexp.MustCompile(`(?i)(?:cannot|can't) open .*no such file|: 0: can't open `)
)

// A reply is what a hook says of a call. An empty decision leaves the call to the permissions.
type reply struct{ decision, updatedInput string }

// hookInput is what a hook reads on its standard input.
type hookInput struct {
	SessionID      string         `json:"session_id"`
	TranscriptPath string         `json:"transcript_path"`
	Cwd            string         `json:"cwd"`
	PermissionMode string         `json:"permission_mode"`
	Event          string         `json:"hook_event_name"`
	ToolName       string         `json:"tool_name"`
	ToolInput      jsontext.Value `json:"tool_input"`
	ToolUseID      string         `json:"tool_use_id"`
}

// consult runs a hook on the call. Claude Code goes on after a hook that fails, but here the cause is as likely to be
// this machine, so a failure is an error.
func (q *request) consult(h *hook) (reply, error) {
	switch {
	case !q.settings.MayRunHooks:
		return reply{}, errNotPermitted
	case q.arguments == "":
		return reply{}, errors.New(noArguments)
	case h.timeouts.Load() >= mostTimeouts:
		return reply{}, errTimeout
	}
	input, err := json.Marshal(hookInput{
		SessionID: q.forHooks.Session, TranscriptPath: os.DevNull, Cwd: q.forHooks.Cwd, PermissionMode: q.mode.text,
		Event: preToolUse, ToolName: q.tool, ToolInput: jsontext.Value(q.arguments), ToolUseID: q.forHooks.ID,
	}, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		return reply{}, errors.New("the call's arguments are not JSON")
	}
	code, output, err := h.run(input)
	if errors.Is(err, errTimeout) {
		h.timeouts.Add(1)
	} else {
		h.timeouts.Store(0)
	}
	if err != nil {
		return reply{}, err
	}
	return replyOf(code, output)
}

func replyOf(code int, output string) (reply, error) {
	const blocks = 2
	isObject := strings.HasPrefix(strings.TrimSpace(output), "{") && gjson.Valid(output)
	switch {
	case code == blocks:
		return reply{decision: "deny"}, nil
	case !isObject && code != 0:
		return reply{}, fmt.Errorf("it failed with exit code %d", code)
	case !isObject:
		return reply{}, nil
	}
	said := gjson.Parse(output)
	own := said.Get("hookSpecificOutput")
	earlierForm := map[string]string{"approve": "allow", "block": "deny"}[said.Get("decision").Str]
	r := reply{cmp.Or(own.Get("permissionDecision").String(), earlierForm), own.Get("updatedInput").Raw}
	switch {
	case own.Exists() && own.Get("hookEventName").Str != preToolUse:
		return reply{}, errors.New(`its hookSpecificOutput lacks "hookEventName": "PreToolUse"`)
	case said.Get("continue").Type == gjson.False:
		return reply{decision: "deny"}, nil
	case !slices.Contains([]string{"", "allow", "ask", "deny"}, r.decision):
		return reply{}, errors.New("its permissionDecision is not allow, ask or deny")
	}
	return r, nil
}

// folder stands in for the project: the one that holds the settings' .claude folder, or else the current one.
func (h *hook) folder() string {
	if folder := filepath.Dir(h.at.file); filepath.Base(folder) == ".claude" && h.scope.inRepository() {
		return filepath.Dir(folder)
	}
	return "."
}

func (h *hook) commandLine(project string) []string {
	command, args := h.handler.Get("command").Str, h.handler.Get("args")
	if !args.IsArray() {
		return []string{cmp.Or(h.handler.Get("shell").Str, "sh"), "-c", command}
	}
	words := []string{command}
	for _, arg := range args.Array() {
		words = append(words, arg.String())
	}
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, "${CLAUDE_PROJECT_DIR}", project)
	}
	return words
}

func (h *hook) run(input []byte) (code int, output string, err error) {
	project, err := filepath.Abs(h.folder())
	if err != nil {
		return 0, "", err
	}
	limit := longestHook
	if seconds := h.handler.Get("timeout").Float(); seconds > 0 && seconds < limit.Seconds() {
		limit = time.Duration(seconds * float64(time.Second))
	}
	inProject := []string{"/bin/sh", "-c", `cd "$CLAUDE_PROJECT_DIR" || exit 1; exec "$@"`, "sh"}
	var complaints firstBytes
	command := slices.Concat(inProject, h.commandLine(project))
	process, err := child.Start(command, &complaints, "CLAUDE_PROJECT_DIR="+project)
	if err != nil {
		return 0, "", fmt.Errorf("it could not be started: %w", err)
	}
	defer process.Stdout.Close()
	defer process.Stop(0)
	go func() {
		_, _ = process.Stdin.Write(append(input, '\n')) // a hook need not read it
		_ = process.Stdin.Close()
	}()
	printed := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(io.LimitReader(process.Stdout, mostHookOutput+1)) // it fails only once we have given up
		if len(text) <= mostHookOutput {
			<-process.Exited
		}
		printed <- text
	}()
	select {
	case <-time.After(limit):
		return 0, "", errTimeout
	case text := <-printed:
		if len(text) > mostHookOutput {
			return 0, "", errTooMuch
		}
		if process.Code() != 0 && fileMissing.Match(complaints) {
			return 0, "", errFileMissing
		}
		return process.Code(), string(text), nil
	}
}

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	const kept = 4 << 10
	*b = append(*b, p[:min(len(p), kept-len(*b))]...)
	return len(p), nil
}

// hookedRequest is a request on which hooks are run if the user has asked for that. Lint's trial calls are none.
func (p *Policy) hookedRequest(call *toolcall.Call) *request {
	q := p.newRequest(call)
	if p.settings.RunHooks {
		q.forHooks = call
	}
	return q
}

// running has the hooks that --run-hooks covers, if the call is one to run them on.
func (q *request) running() (all []*hook) {
	for _, h := range q.hooks {
		if q.forHooks != nil && q.runs(h) && q.fires(h) != no {
			all = append(all, h)
		}
	}
	return all
}

// hooksBasis is all of the hooks that could bear on the call's outcome.
func (q *request) hooksBasis() (all []string) {
	for _, h := range q.running() {
		all = append(all, "hook "+h.meaning+" in "+h.folder())
	}
	slices.Sort(all)
	return append(all, q.hooksSaid)
}

// hooked is the ruling of the hooks and the permissions together. A hook's allow skips a prompt, but no rule.
func (q *request) hooked(permitted func() ruling) ruling {
	v := permitted()
	if v.least == denies {
		return v
	}
	var objections ruling
	var allowed found
	updated := ""
	for _, h := range q.running() {
		said, err := q.consult(h)
		by := found{fit: q.fires(h), rule: settingRule(h.name(), h.at, toolcall.Action(strings.ToUpper(said.decision)))}
		if err != nil {
			by.fit, by.lacking, said.decision = maybe, err.Error(), "deny"
		}
		if said.updatedInput != "" && (by.fit == maybe || updated != "") {
			by.fit, by.lacking, said = maybe, "it may rewrite the call", reply{decision: "deny"}
		}
		q.hooksSaid += fmt.Sprint(said, by.lacking)
		updated = cmp.Or(updated, said.updatedInput)
		switch said.decision {
		case "deny":
			objections = objections.and(by.at(denies))
		case "ask":
			objections = objections.and(by.at(insists))
		}
		needsAnswers := (q.tool == "AskUserQuestion" || q.tool == "ExitPlanMode") && said.updatedInput == ""
		if (said.decision == "allow" && !needsAnswers || by.lacking != "") && by.fit > allowed.fit {
			allowed = by
		}
	}
	if updated != "" {
		q.arguments = updated
		v = permitted()
	}
	if allowed.fit != no && v.least <= protects {
		if v.least == protects {
			v.least = prompts
		}
		if v.most == protects && allowed.fit == yes {
			v.most = prompts
		}
		v = v.unless(allowed)
	}
	return v.and(objections)
}
