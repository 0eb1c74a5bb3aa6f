package engine

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/toolcall"
)

// Reason codes that every enforcer writes alike.
const (
	// WithheldCode is among the output codes of a result that was withheld.
	WithheldCode = "OUTPUT_BLOCKED"
	// WaitCode starts the code of a call that a rate limit delayed.
	WaitCode = "RATE_LIMIT_WAIT"
)

// OutcomeOf reads another enforcer's decision. Its rules are not known, so they
// are named for their reason code, or else by fallback.
func OutcomeOf(live *toolcall.Live, fallback string) *Outcome {
	o := Outcome{
		Action: live.Action, ReasonCodes: live.ReasonCodes, RiskScore: live.RiskScore,
		OutputReasonCodes: live.OutputReasonCodes, DataClasses: live.DataClasses,
		Withheld: slices.Contains(live.OutputReasonCodes, WithheldCode),
	}
	switch live.Action {
	case toolcall.Deny, toolcall.Ask:
		code, _, _ := strings.Cut(cmp.Or(live.ReasonCodes...), ":")
		o.Rule = cmp.Or(code, fallback)
		o.MatchedRules = []toolcall.Match{{Rule: o.Rule, ReasonCodes: append([]string{}, live.ReasonCodes...)}}
	case toolcall.Unknown:
		o.Unevaluated = fallback + ": the decision is UNKNOWN"
	default:
		o.Action = toolcall.Allow
		if o.Withheld {
			o.Rule = WithheldCode
		}
	}
	return o.Sealed()
}

// Live is the outcome as a recorder writes it.
func (o *Outcome) Live(mode toolcall.Mode) *toolcall.Live {
	return &toolcall.Live{
		Action: o.Action, Mode: mode, ReasonCodes: o.ReasonCodes, RiskScore: o.RiskScore,
		OutputReasonCodes: o.OutputReasonCodes, DataClasses: o.DataClasses,
	}
}

// Agrees reports whether a live decision says the same, as far as it was recorded.
// Waits are left out: they depend on the enforcer's own clock.
func (o *Outcome) Agrees(live *toolcall.Live) bool {
	sameAction := (o.Action == toolcall.Deny) == (live.Action == toolcall.Deny) &&
		(o.Action == toolcall.Ask) == (live.Action == toolcall.Ask)
	if o.Partial {
		return sameAction // the enforcer saw what the record lacks
	}
	sameReasons := len(live.ReasonCodes) == 0 || slices.Equal(o.ReasonCodes, live.ReasonCodes) ||
		slices.Equal(withoutWaits(o.ReasonCodes), withoutWaits(live.ReasonCodes))
	// Whoever records receipts also records findings in the result, so there none means none.
	outputUnrecorded := live.ReceiptID == "" && len(live.OutputReasonCodes) == 0
	sameOutput := outputUnrecorded || slices.Equal(o.OutputReasonCodes, live.OutputReasonCodes)
	return sameAction && sameReasons && sameOutput
}

// RecordedWait is how long a rate limit delayed the call when it was recorded.
func RecordedWait(call *toolcall.Call) time.Duration {
	if call.Live == nil {
		return 0
	}
	const longest = 1e9 * time.Second // as for max_wait_seconds
	var total time.Duration
	for _, code := range call.Live.ReasonCodes {
		if text, found := strings.CutPrefix(code, WaitCode+":"); found {
			wait, _ := time.ParseDuration(text) // a code without a readable time holds no wait
			total = min(total+min(max(wait, 0), longest), longest)
		}
	}
	return total
}

func withoutWaits(codes []string) []string {
	return slices.DeleteFunc(slices.Clone(codes), func(code string) bool { return strings.HasPrefix(code, WaitCode) })
}

const (
	// NoPolicy is the digest on a live decision that no policy made, such as a rollout's freeze.
	NoPolicy = "none"
	// FrozenCode is the reason for denying a frozen agent's call.
	FrozenCode = "AGENT_FROZEN"
)
