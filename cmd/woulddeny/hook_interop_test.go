//go:build interop

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

// A scriptedModel has an agent run some commands, one in each turn, and keeps the agent's last request.
type scriptedModel struct {
	commands []string

	mu    sync.Mutex
	turns int
	last  string
}

func (m *scriptedModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost { // it is also the agent's proxy, and leads nowhere
		http.NotFound(w, r)
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	request, _ := io.ReadAll(r.Body)
	m.last = string(request)
	item := `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"done"}]}`
	part := `{"text":"done"}`
	if m.turns < len(m.commands) {
		command := m.commands[m.turns]
		item = fmt.Sprintf(`{"type":"function_call","call_id":"call_%020d","name":"exec_command","arguments":%q}`,
			m.turns, fmt.Sprintf(`{"cmd":%q}`, command))
		part = fmt.Sprintf(`{"functionCall":{"name":"run_shell_command","args":{"command":%q}}}`, command)
	}
	m.turns++
	events := []string{`{"candidates":[{"content":{"role":"model","parts":[` + part + `]},"finishReason":"STOP"}]}`}
	if strings.HasSuffix(r.URL.Path, "/responses") {
		events = []string{
			`{"type":"response.output_item.done","item":` + item + `}`,
			`{"type":"response.completed","response":{"id":"r"}}`,
		}
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		fmt.Fprintf(w, "data: %s\n\n", event)
	}
}

// realAgent is Codex or Gemini CLI, with the printed settings and a home of its own.
func realAgent(t *testing.T, name, home, model, settings string) *exec.Cmd {
	file, args := "config.toml", "exec --skip-git-repo-check --dangerously-bypass-hook-trust -s danger-full-access"
	if name == "codex" {
		settings = `model = "scripted"
			model_provider = "scripted"
			model_providers.scripted = {name = "scripted", base_url = "` + model + `", wire_api = "responses"}
			check_for_update_on_startup = false
			analytics.enabled = false
			features.plugins = false
			` + settings
	} else {
		file, args = "settings.json", "-m gemini-2.5-flash --yolo -p"
		settings = `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "tools": {"useRipgrep": false},
			"privacy": {"usageStatisticsEnabled": false},
			"general": {"enableAutoUpdateNotification": false},` + settings[1:]
	}
	testkit.OK(t, os.Mkdir(filepath.Join(home, "."+name), 0o700))
	testkit.OK(t, os.WriteFile(filepath.Join(home, "."+name, file), []byte(settings), 0o600))
	program := filepath.Join(testkit.Root(), "interop/node_modules/.bin", name)
	agent := exec.CommandContext(t.Context(), program, append(strings.Fields(args), "tidy up")...)
	agent.Env = []string{
		"HOME=" + home, "CODEX_HOME=" + filepath.Join(home, ".codex"), "PATH=" + os.Getenv("PATH"),
		"GEMINI_API_KEY=scripted", "GOOGLE_GEMINI_BASE_URL=" + model, "GEMINI_CLI_TRUST_WORKSPACE=true",
		"HTTPS_PROXY=" + model, "NO_PROXY=127.0.0.1", "WOULDDENY_HOOK_TOKEN=laptop",
	}
	return agent
}

func TestInteropRealAgentsFollowARollout(t *testing.T) {
	for _, name := range []string{"codex", "gemini"} {
		t.Run(name, func(t *testing.T) {
			policy := testkit.File(t, "p.yaml", `rules: [{type: output_scan, categories: [ssn], pii_action: REDACT},
				{type: cel, deny_if: 'args.command.contains("denied")'},
				{type: cel, deny_if: 'args.command.contains("asked")', action: ask}]`)
			s := startServe(t, "--candidate", policy, "--nats-listen", freeAddress(t),
				"--token", "all", "--hook-token", "laptop")
			s.token = "all"
			s.enforceOnHooks(policy)
			script := &scriptedModel{commands: []string{"touch allowed", "touch denied", "touch asked", "cat staff"}}
			model := httptest.NewServer(script)
			defer model.Close()
			settings, _ := cli(t, "hook", name, "--serve", "http://"+s.address, "--agent", "the shop",
				"--print-settings")
			agent := realAgent(t, name, t.TempDir(), model.URL, settings)
			agent.Dir = filepath.Dir(testkit.File(t, "staff", "Ann has the number 412-55-9083"))
			if out, err := agent.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}

			made, _ := filepath.Glob(filepath.Join(agent.Dir, "*ed"))
			if len(made) != 1 || filepath.Base(made[0]) != "allowed" {
				t.Errorf("the agent made %q", made)
			}
			for text, want := range map[string]bool{"Blocked by policy": true, "Ann has the": true, "412-55": false} {
				if strings.Contains(script.last, text) != want {
					t.Errorf("the model has read %q: %t", text, !want)
				}
			}
			s.await("/v1/report", "candidates.0.metrics.parity_mismatch_rate.[count,total]", "[0,4]")
			s.await("/v1/verdict?agent=the+shop", "calls", "4")
		})
	}
}
