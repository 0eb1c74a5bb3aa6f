package toolcall

// Mode says what a policy's denial does.
type Mode string

// The modes of a policy.
const (
	Observe Mode = "OBSERVE" // nothing is evaluated
	Monitor Mode = "MONITOR" // denials are recorded, and the call runs
	Enforce Mode = "ENFORCE" // denials stop the call
)

// Action is a policy's answer.
type Action string

// The answers of a policy.
const (
	Allow   Action = "ALLOW"
	Deny    Action = "DENY"
	Ask     Action = "ASK"     // a person must approve the call
	Unknown Action = "UNKNOWN" // the call could not be evaluated
)

// Match is a rule that would deny a call, or ask about it.
type Match struct {
	Rule        string   `json:"rule"`
	ReasonCodes []string `json:"reason_codes"`
	// Paths are the arguments that it matched, as in passengers[].email.
	Paths []string `json:"paths,omitempty"`
	// Origin says where a value that an origin rule refused did come from, and OriginCall is that call's number in
	// its session, from 1. It names tools and fields, and never the value.
	Origin     string `json:"origin,omitempty"`
	OriginCall int    `json:"origin_call,omitempty"`
	// File and Line are the rule's place. An engine's own defaults have none.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// Decision is what one policy made of one call.
type Decision struct {
	ID                string   `json:"id"`
	Policy            string   `json:"policy"`
	PolicyDigest      string   `json:"policy_digest"`
	DecisionID        string   `json:"decision_id"`
	Session           string   `json:"session"`
	Tool              string   `json:"tool"`
	Mode              Mode     `json:"mode"`
	Action            Action   `json:"action"`
	ReasonCodes       []string `json:"reason_codes"`
	RiskScore         int      `json:"risk_score"`
	OutputReasonCodes []string `json:"output_reason_codes,omitempty"`
	MatchedRules      []Match  `json:"matched_rules"`
	DataClasses       []string `json:"data_classes"`
	EvaluationTimeMS  float64  `json:"evaluation_time_ms"`
	CumulativeCost    float64  `json:"cumulative_cost"`
	// Outcome is the receipt: executed, blocked or error.
	Outcome string `json:"outcome"`
	// Unevaluated says why the action is Unknown.
	Unevaluated string `json:"unevaluated,omitempty"`
}
