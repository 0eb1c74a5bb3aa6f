package report

// HasSuggestions reports whether suggest can edit a policy in the candidate's language.
func (c *Candidate) HasSuggestions() bool {
	return c.Language == "" || c.Language == "Claude Code" || c.Language == "Codex"
}
