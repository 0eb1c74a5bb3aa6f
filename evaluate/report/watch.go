package report

// Watch is what the calls of a rollout's stage show, beyond its checks.
type Watch struct {
	// Doubt describes what looks like an outage but proves no breach, if anything does.
	Doubt string
	// Culprit is that of the first check that fails, or else of the doubt.
	Culprit Culprit
	// CanaryDenials counts the calls that a canary denied or asked about.
	CanaryDenials int64
	// DeniedTools are those of which the policy would deny a call, or ask about one.
	DeniedTools []string
}

// Culprit is the tool with the most of a metric's events, and the rule that made the most of those. Either may be
// empty: no rule makes a tool's error.
type Culprit struct {
	Tool string `json:"tool,omitempty"`
	Rule string `json:"rule,omitempty"`
}

// Clause ends a sentence about the events.
func (c Culprit) Clause() string {
	switch {
	case c.Tool == "":
		return ""
	case c.Rule == "":
		return "; chiefly the tool " + c.Tool
	}
	return "; chiefly the tool " + c.Tool + ", under the rule " + c.Rule
}
