package gemini

import (
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// The decisions that Gemini CLI makes by itself.
var (
	noRule      = byDefault(toolcall.Ask, "no rule matches")
	redirected  = byDefault(toolcall.Ask, "a redirection")
	unreadable  = byDefault(toolcall.Ask, "no command that Gemini CLI can check")
	dangerous   = byDefault(toolcall.Ask, "a dangerous command")
	outside     = byDefault(toolcall.Ask, "a folder outside the workspace")
	buildFile   = byDefault(toolcall.Ask, "an edit to a build file")
	safeCommand = byDefault(toolcall.Allow, "a known safe command")
)

func byDefault(action toolcall.Action, why string) ruling {
	return ruling{action: action, by: &engine.Rule{ID: "default: " + why}, code: "DEFAULT_" + string(action)}
}

// askedTools and allowedTools are Gemini CLI's own tools, by what it does with them when no rule matches.
var (
	askedTools = []string{
		shellTool, "write_file", "replace", "web_fetch", "activate_skill", "enter_plan_mode", "ask_user",
		"write_todos", "read_many_files",
	}
	allowedTools = []string{
		"read_file", "list_directory", "glob", "grep_search", "google_web_search", "get_internal_docs",
		"read_mcp_resource", "list_mcp_resources", agentTool, "codebase_investigator", "cli_help", "complete_task",
		"update_topic", "tracker_create_task", "tracker_update_task", "tracker_get_task", "tracker_list_tasks",
		"tracker_add_dependency", "tracker_visualize",
	}
)

// builtInRules are the shipped rules that apply in the default mode and do not ask, as a call without a rule does.
var builtInRules = slices.Concat(
	builtIn(byDefault(toolcall.Allow, "a tool that needs no permission"), allowedTools...),
	builtIn(byDefault(toolcall.Deny, "not in plan mode"), "exit_plan_mode"),
)

func builtIn(v ruling, tools ...string) []*rule {
	rules := make([]*rule, len(tools))
	for i, tool := range tools {
		rules[i] = &rule{Rule: engine.Rule{ID: v.by.ID, Action: v.action, Text: tool}, tool: tool, ruling: &v}
	}
	return rules
}

var editWords = strings.Fields("write edit replace patch update create append save")

// soundsLikeAnEdit reports whether Gemini CLI guards build files against a tool of this name.
func soundsLikeAnEdit(name string) bool {
	separates := func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }
	for word := range strings.FieldsFuncSeq(strings.ToLower(name), separates) {
		if slices.Contains(editWords, word) {
			return true
		}
	}
	return false
}

var (
	buildNames = strings.Fields(`BUILD WORKSPACE .bazelrc .blazerc Makefile makefile GNUmakefile CMakeLists.txt
		package.json package-lock.json pnpm-lock.yaml yarn.lock bun.lockb setup.py setup.cfg pyproject.toml
		go.mod go.sum Cargo.toml Cargo.lock pom.xml build.gradle build.gradle.kts settings.gradle settings.gradle.kts`)
	buildExtensions = strings.Fields(".bzl .bazel .bzlmod .mk .cmake")
)

// namesBuildFile looks at the first of the arguments that can name a file.
func namesBuildFile(arguments gjson.Result) bool {
	for _, key := range []string{"file_path", "path", "filePath", "file"} {
		if value := arguments.Get(key); value.Type != gjson.Null {
			file := strings.ReplaceAll(strings.ReplaceAll(trim(value.Str), "\x00", ""), `\`, "/")
			return isBuildFile(path.Base(path.Clean(file)))
		}
	}
	return false
}

func isBuildFile(name string) bool {
	stem, _, _ := strings.Cut(name, ".")
	extension := path.Ext(name)
	return slices.Contains(buildNames, name) || stem == "Dockerfile" || stem == "Containerfile" ||
		extension != name && slices.Contains(buildExtensions, strings.ToLower(extension))
}
