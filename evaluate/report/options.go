package report

import "time"

// Options say what is wanted of a result.
type Options struct {
	// Reveal leaves personal data and secrets unmasked.
	Reveal bool
	// VerdictOnly leaves out the breakdowns, which take most of the time.
	VerdictOnly bool
	// CostCeiling, if set, is the cost above which a session is an anomaly.
	CostCeiling float64
	// StageBegan is set to watch a rollout. Calls made earlier are left out, however late
	// they arrive, and where the replay has no decision the proxy's own counts.
	StageBegan time.Time
}
