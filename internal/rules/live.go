package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/toolcall"
)

// NoPolicy is the digest on a live decision that no policy made, such as a rollout's freeze.
const NoPolicy = "none"

// OutcomeOf reads another enforcer's decision. Its rules are not known, so they
// are named for their reason code, or else by fallback.
func OutcomeOf(live *toolcall.Live, fallback string) *Outcome {
	o := Outcome{
		Action: live.Action, ReasonCodes: live.ReasonCodes, RiskScore: live.RiskScore,
		OutputReasonCodes: live.OutputReasonCodes, DataClasses: live.DataClasses,
		Withheld: slices.Contains(live.OutputReasonCodes, "OUTPUT_BLOCKED"),
	}
	switch live.Action {
	case toolcall.Deny:
		code, _, _ := strings.Cut(cmp.Or(live.ReasonCodes...), ":")
		o.Rule = cmp.Or(code, fallback)
		o.MatchedRules = []toolcall.Match{{Rule: o.Rule, ReasonCodes: append([]string{}, live.ReasonCodes...)}}
	case toolcall.Unknown:
		o.Unevaluated = fallback + ": the decision is UNKNOWN"
	default:
		if o.Action = toolcall.Allow; o.Withheld {
			o.Rule = "OUTPUT_BLOCKED"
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
	same := func(ours, theirs []string) bool {
		withoutWaits := func(codes []string) []string {
			return slices.DeleteFunc(slices.Clone(codes), func(code string) bool { return strings.HasPrefix(code, "RATE_LIMIT_WAIT") })
		}
		return len(theirs) == 0 || slices.Equal(ours, theirs) || slices.Equal(withoutWaits(ours), withoutWaits(theirs))
	}
	// Whoever records receipts also records findings in the result, so there none means none.
	sameOutput := slices.Equal(o.OutputReasonCodes, live.OutputReasonCodes) || live.ReceiptID == "" && len(live.OutputReasonCodes) == 0
	return (o.Action == toolcall.Deny) == (live.Action == toolcall.Deny) &&
		same(o.ReasonCodes, live.ReasonCodes) && sameOutput
}
