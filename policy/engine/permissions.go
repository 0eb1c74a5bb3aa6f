package engine

// PermissionLister is an Engine that can tell whether one of its rules covers another.
type PermissionLister interface {
	// Permissions lists the rules that have an effect.
	Permissions() []Permission
}

// Permitter is an Engine of a coding agent, whose rules name commands and files.
type Permitter interface {
	PermissionLister
	// Denying writes a deny rule for each target, and a file that holds them and can be loaded beside the policy's
	// own. It leaves out a target that the language cannot name.
	Denying(targets []Target) (rules []string, file Source)
}

// Permission is a rule with what it is about.
type Permission struct {
	Rule
	Targets []Target
	// Covers reports whether the rule is sure to decide every call that another matches, wherever the other would.
	// The other may be of another policy in the same language. It is nil if the engine cannot tell.
	Covers func(other Permission) bool
	// Own is the engine's form of the rule, for Covers to read.
	Own any
}

// Target is what a rule is about, in a form that all coding agents share. One of Command, Path and URL is set.
type Target struct {
	// Command is how a command line starts. In it, * stands for any text.
	Command string
	// Path is a glob that starts with /, ~/, **/ or a name in the project.
	Path string
	URL  string
	// Writes says that the path is written, and not read.
	Writes bool
	// Regexp says that Command or Path is a regular expression instead.
	Regexp bool
}
