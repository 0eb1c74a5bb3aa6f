package toolcall

import "github.com/tidwall/gjson"

// Coding is what a coding agent's client knew of a call. Few records have these fields, so they are kept among the
// Extra ones. An empty field is not known.
type Coding struct {
	// PermissionMode is the mode that the session was in: Claude Code's, or Codex's approval policy.
	PermissionMode string `json:"permission_mode,omitzero"`
	// SandboxMode is Codex's.
	SandboxMode string `json:"sandbox_mode,omitzero"`
	// Shell is the one that Codex ran commands with, by name or by path.
	Shell string `json:"shell,omitzero"`
	// ProjectDir is the folder that the session was started in, if Cwd has moved from it.
	ProjectDir string `json:"project_dir,omitzero"`
	// Approval is Approved or Refused, where the log shows what a person answered to a prompt.
	Approval string `json:"approval,omitzero"`
	// EditedPath is the file of an edit whose arguments are unknown, because its text was redacted or cut short.
	EditedPath string `json:"edited_path,omitzero"`
	// SkillGrants is GrantsNothing or GrantsTools, where the log shows what the skill that was called asks for.
	SkillGrants string `json:"skill_grants,omitzero"`
}

// What a skill asks for.
const (
	GrantsNothing = "nothing"
	GrantsTools   = "tools"
)

// What a person answers to a prompt.
const (
	Approved = "approved"
	Refused  = "refused"
)

// CodingOf reads a call's Extra fields.
func CodingOf(extra JSON) (c Coding) {
	gjson.Parse(string(extra)).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "permission_mode":
			c.PermissionMode = value.Str
		case "sandbox_mode":
			c.SandboxMode = value.Str
		case "shell":
			c.Shell = value.Str
		case "project_dir":
			c.ProjectDir = value.Str
		case "edited_path":
			c.EditedPath = value.Str
		case "skill_grants":
			c.SkillGrants = value.Str
		case "approval":
			c.Approval = value.Str
		}
		return true
	})
	return c
}
