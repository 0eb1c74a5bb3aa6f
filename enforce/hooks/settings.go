package hooks

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"mvdan.cc/sh/v3/syntax"
)

// TokenVariable holds the token on a developer's machine, so that no settings file does.
const TokenVariable = "WOULDDENY_HOOK_TOKEN"

// How long an agent waits for a hook before it goes on without. A command hook gives up by itself, and much sooner.
const (
	httpTimeout    = 2 * time.Second
	commandTimeout = 10 * time.Second
)

// HTTPSettings make Claude Code post its events to a route.
func (a *Agent) HTTPSettings(route string) (settings string, ok bool) {
	if a != claudeCode {
		return "", false
	}
	return a.asJSON(object{
		"type": "http", "url": route, "timeout": httpTimeout.Seconds(),
		"headers": object{"Authorization": "Bearer $" + TokenVariable}, "allowedEnvVars": []string{TokenVariable},
	}), true
}

// CommandSettings make the agent run a command for each event.
func (a *Agent) CommandSettings(words []string) (string, error) {
	var quoted []string
	for _, word := range words {
		word, err := syntax.Quote(word, syntax.LangPOSIX)
		if err != nil {
			return "", err
		}
		quoted = append(quoted, word)
	}
	hook := object{"type": "command", "command": strings.Join(quoted, " "), "timeout": int(commandTimeout.Seconds())}
	switch a {
	case codex:
		text, err := toml.Marshal(a.settings(hook))
		return string(text), err
	case gemini:
		hook["timeout"] = commandTimeout.Milliseconds()
	}
	return a.asJSON(hook), nil
}

// settings have no matcher, so the hook sees every tool.
func (a *Agent) settings(hook object) object {
	events := object{}
	for _, name := range a.events {
		events[name] = []object{{"hooks": []object{hook}}}
	}
	return object{"hooks": events}
}

func (a *Agent) asJSON(hook object) string {
	text, _ := json.MarshalIndent(a.settings(hook), "", "  ") // it holds only texts and numbers
	return string(text) + "\n"
}
