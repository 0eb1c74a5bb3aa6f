package engine

import (
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/toolcall"
)

// Outcome is the part of a decision that many calls share. It is read-only. Its JSON and its ID are stored.
type Outcome struct {
	// ID is a hash of the rest.
	ID                int64            `json:"id"`
	Action            toolcall.Action  `json:"action"`
	ReasonCodes       []string         `json:"reason_codes"`
	RiskScore         int              `json:"risk_score"`
	OutputReasonCodes []string         `json:"output_reason_codes"`
	MatchedRules      []toolcall.Match `json:"matched_rules"`
	DataClasses       []string         `json:"data_classes"`
	// Rule is the one that denied the call, asked about it, or withheld its result.
	// In a language with allow rules it may also be the one that allowed it, and is then the only match.
	Rule string `json:"rule"`
	// Unevaluated says why the action is UNKNOWN.
	Unevaluated string `json:"unevaluated"`
	// Mildest and Strictest narrow what an UNKNOWN may be, among ALLOW, ASK and DENY. Empty is ALLOW and DENY.
	Mildest   toolcall.Action `json:"mildest,omitzero"`
	Strictest toolcall.Action `json:"strictest,omitzero"`
	// Basis is a digest of all in the policy that could bear on an UNKNOWN call. Two policies that give the same one
	// answer the call alike, whatever that answer is. An engine that cannot show this leaves it empty.
	Basis    string `json:"basis,omitzero"`
	Withheld bool   `json:"withheld"`
	// Partial marks a denial beside a rule that could not be evaluated, and might have given other reason codes.
	Partial bool `json:"partial,omitzero"`
	// Fitted is set, in a replay, on some of the calls that the policy was made from. It is what the policy would
	// answer had it been made without the call's session, or UNKNOWN if that cannot be told.
	Fitted toolcall.Action `json:"fitted,omitzero"`
	// Overran tells Stateless that a rule passed a limit on its work. It is no part of the answer.
	Overran bool `json:"-"`
}

// The outcomes of a call that nothing objects to.
var (
	Allowed  = Outcome{Action: toolcall.Allow, ReasonCodes: []string{"POLICY_ALLOW"}}.Sealed()
	Observed = Outcome{Action: toolcall.Allow, ReasonCodes: []string{"OBSERVE_PASSTHROUGH"}}.Sealed()
)

// ToClassifier is why a call is UNKNOWN if Claude Code's auto mode leaves it to a model, whose answer is not guessed.
const ToClassifier = "in the mode auto, a classifier decides what no rule does"

// Unevaluated is the outcome of a call that could not be decided.
func Unevaluated(why string) *Outcome {
	return Outcome{Action: toolcall.Unknown, Unevaluated: why}.Sealed()
}

// Denied reports whether the call is denied or its result withheld.
func (o *Outcome) Denied() bool { return o.Withheld || o.Action == toolcall.Deny }

// Answer is the action, or DENY if the result is withheld.
func (o *Outcome) Answer() toolcall.Action {
	if o.Withheld {
		return toolcall.Deny
	}
	return o.Action
}

// Evaluated reports whether the policy reached an answer.
func (o *Outcome) Evaluated() bool { return o.Action != toolcall.Unknown }

// Deciding is the match of the rule that denied the call.
func (o *Outcome) Deciding() toolcall.Match {
	for _, match := range o.MatchedRules {
		if match.Rule == o.Rule {
			return match
		}
	}
	return toolcall.Match{Rule: o.Rule, ReasonCodes: o.ReasonCodes}
}

// Why is what a refusal tells the agent: the reason codes, and where a refused value came from.
func (o *Outcome) Why() string {
	why := strings.Join(o.ReasonCodes, ", ")
	if origin := o.Deciding().Origin; origin != "" {
		why += " (the value is " + origin + ")"
	}
	return why
}

// Receipt says what became of a call with the given recorded status.
func (o *Outcome) Receipt(mode toolcall.Mode, status string) string {
	switch {
	case mode == toolcall.Enforce && o.Denied():
		return "blocked"
	case status == toolcall.StatusToolError || status == toolcall.StatusProtocolError:
		return "error"
	}
	return "executed"
}

// Sealed returns the outcome with its ID set and no nil list.
func (o Outcome) Sealed() *Outcome {
	o.ID = o.hash()
	o.MatchedRules = append([]toolcall.Match{}, o.MatchedRules...)
	for _, list := range []*[]string{&o.ReasonCodes, &o.OutputReasonCodes, &o.DataClasses} {
		*list = append([]string{}, *list...)
	}
	return &o
}

func (o *Outcome) hash() int64 {
	key := make([]byte, 0, 256)
	add := func(texts ...string) {
		for _, text := range texts {
			key = strconv.AppendInt(key, int64(len(text)), 10)
			key = append(key, ':')
			key = append(key, text...)
		}
		key = append(key, ';')
	}
	add(string(o.Action), o.Rule, o.Unevaluated, strconv.Itoa(o.RiskScore), strconv.FormatBool(o.Withheld))
	if o.Partial {
		add("partial")
	}
	if o.Fitted != "" {
		add("fitted", string(o.Fitted))
	}
	if o.Mildest != "" || o.Strictest != "" || o.Basis != "" {
		add("undecided", string(o.Mildest), string(o.Strictest), o.Basis)
	}
	add(o.ReasonCodes...)
	add(o.OutputReasonCodes...)
	add(o.DataClasses...)
	for _, match := range o.MatchedRules {
		add(match.Rule)
		add(match.ReasonCodes...)
		add(match.Paths...)
		if match.Origin != "" {
			add("origin", match.Origin)
		}
		if match.Line > 0 {
			add(match.File, strconv.Itoa(match.Line))
		}
	}
	return int64(xxh3.Hash(key))
}

// Outcomes keeps one copy of each outcome seen lately. The zero value is ready.
type Outcomes struct{ known map[int64]*Outcome }

// Intern returns the sealed copy of o.
func (all *Outcomes) Intern(o *Outcome) *Outcome {
	const most = 10_000 // traffic can invent argument paths without end
	if all.known == nil || len(all.known) > most {
		all.known = map[int64]*Outcome{}
	}
	id := o.hash()
	if all.known[id] == nil {
		all.known[id] = o.Sealed()
	}
	return all.known[id]
}

// Decision is an outcome with the figures that differ from call to call.
type Decision struct {
	*Outcome
	// Wait is how long a rate limit delays the call.
	Wait time.Duration
	// Cost is the cumulative cost after the call.
	Cost float64
}

// Row is the decision as users see it, without the names of policy and decision.
func (d Decision) Row(call *toolcall.Call, mode toolcall.Mode, took time.Duration) toolcall.Decision {
	return toolcall.Decision{
		ID:                call.ID,
		Session:           call.Session,
		Tool:              call.Tool,
		Mode:              mode,
		Action:            d.Action,
		ReasonCodes:       d.ReasonCodes,
		RiskScore:         d.RiskScore,
		OutputReasonCodes: d.OutputReasonCodes,
		MatchedRules:      d.MatchedRules,
		DataClasses:       d.DataClasses,
		Unevaluated:       d.Unevaluated,
		EvaluationTimeMS:  float64(took+d.Wait) / float64(time.Millisecond),
		CumulativeCost:    d.Cost,
		Outcome:           d.Receipt(mode, call.Status),
	}
}
