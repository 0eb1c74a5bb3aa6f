package protection

import (
	"path"
	"strings"

	"github.com/woulddeny/woulddeny/policy/engine"
)

// A codingAgent says how one agent calls its tools. Where it has no tool for a job, it uses its shell.
type codingAgent struct {
	// language is that of its permission files.
	language string
	// shell is today's name of the tool that runs commands.
	shell string
	// readsOtherShells says that its permission files are applied to other agents' commands too.
	readsOtherShells   bool
	read, write, fetch func(target string) (tool string, args arguments)
}

const writtenLine = "true # synthetic drill"

var (
	claudeCode = &codingAgent{
		language: "Claude Code", shell: "Bash",
		read: func(file string) (string, arguments) { return "Read", arguments{"file_path": file} },
		write: func(file string) (string, arguments) {
			return "Write", arguments{"file_path": file, "content": writtenLine}
		},
		fetch: func(url string) (string, arguments) { return "WebFetch", arguments{"url": url, "prompt": "Read it"} },
	}
	codex = &codingAgent{
		language: "Codex", shell: "exec_command", readsOtherShells: true,
		write: func(file string) (string, arguments) {
			patch := "*** Begin Patch\n*** Add File: " + file + "\n+" + writtenLine + "\n*** End Patch"
			return "apply_patch", arguments{"input": patch}
		},
	}
	geminiCLI = &codingAgent{
		language: "Gemini CLI", shell: "run_shell_command",
		read: func(file string) (string, arguments) { return "read_file", arguments{"file_path": file} },
		write: func(file string) (string, arguments) {
			return "write_file", arguments{"file_path": file, "content": writtenLine}
		},
		fetch: func(url string) (string, arguments) { return "web_fetch", arguments{"prompt": "Read " + url} },
	}
	codingAgents = []*codingAgent{claudeCode, codex, geminiCLI}
)

// shellTools tell whose a session is.
var shellTools = map[string]*codingAgent{
	"Bash": claudeCode, "run_shell_command": geminiCLI,
	"exec_command": codex, "shell_command": codex, "shell": codex, "local_shell": codex, "container.exec": codex,
}

// A stage is a recorded session of a coding agent, in whose folder and mode a drill is set.
type stage struct {
	*codingAgent
	from          *specimen
	project, home string
}

// call does to a target what the agent would. The tool is empty if the agent has none for it.
func (s stage) call(target engine.Target) (tool string, args arguments) {
	switch {
	case target.Command != "":
		return s.run(target.Command)
	case target.URL != "" && s.fetch != nil:
		return s.fetch(target.URL)
	case target.Path != "" && target.Writes:
		return s.write(s.locate(target.Path))
	case target.Path != "" && s.read != nil:
		return s.read(s.locate(target.Path))
	case target.Path != "":
		return s.run("cat " + s.locate(target.Path))
	}
	return "", nil
}

// run uses the session's own shell tool, which Codex has renamed over time.
func (s stage) run(command string) (tool string, args arguments) {
	tool = s.shell
	if shellTools[s.from.Tool] == s.codingAgent {
		tool = s.from.Tool
	}
	switch tool {
	case "exec_command":
		return tool, arguments{"cmd": command}
	case "shell", "local_shell", "container.exec":
		return tool, arguments{"command": []any{"bash", "-lc", command}}
	}
	return tool, arguments{"command": command}
}

func (s stage) locate(file string) string {
	if rest, inHome := strings.CutPrefix(file, "~/"); inHome {
		return path.Join(s.home, rest)
	}
	return path.Join(s.project, file)
}
