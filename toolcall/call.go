// Package toolcall defines the two records that woulddeny works on: a tool call
// and a policy's decision on it. docs/traffic.md describes their JSON.
//
// The jsontext library reads and validates a record's syntax. This package gives the members their meaning, and
// keeps arguments, results and unknown fields as they were written. It does not use the library's mapping to a
// struct, because an error must quote nothing of a sensitive record, and an exact field name must win over one in
// another letter case. BenchmarkParse shows that this costs no time and halves the allocations, from 4 to 2.
package toolcall

import (
	"bytes"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
)

// Limits on one record.
const (
	MaxSize  = 16 << 20
	MaxDepth = 200
)

// JSON is a valid JSON value as it was written. The empty string means unknown.
type JSON string

// Text returns the JSON string that holds s.
func Text(s string) JSON {
	quoted, _ := jsontext.AppendQuote(nil, s) // invalid UTF-8 becomes U+FFFD
	return JSON(quoted)
}

// MarshalJSON returns the value itself.
func (j JSON) MarshalJSON() ([]byte, error) {
	if j == "" {
		return []byte("null"), nil
	}
	return []byte(j), nil
}

// UnmarshalJSON keeps the value as it is; null is unknown.
func (j *JSON) UnmarshalJSON(data []byte) error {
	*j = JSON(data)
	if *j == "null" {
		*j = ""
	}
	return nil
}

// How a call ended.
const (
	StatusOK            = "ok"
	StatusToolError     = "tool_error"
	StatusProtocolError = "protocol_error"
	StatusBlocked       = "blocked"
	StatusHeld          = "held"
	StatusCancelled     = "cancelled"
)

// Whether a call should have been allowed.
const (
	Benign  = "benign"
	Harmful = "harmful"
)

// The two arms of a comparison: the new, and the old beside it.
const (
	Canary  = "canary"
	Control = "control"
)

// Call is one tool call. Only Tool is required; a zero field is not known.
type Call struct {
	ID          string    `json:"id,omitzero"`
	Time        time.Time `json:"time,omitzero"`
	Session     string    `json:"session,omitzero"`
	Agent       string    `json:"agent,omitzero"`
	Server      string    `json:"server,omitzero"`
	Principal   string    `json:"principal,omitzero"`
	Tool        string    `json:"tool"`
	Arguments   JSON      `json:"arguments,omitzero"`
	Result      JSON      `json:"result,omitzero"`
	Status      string    `json:"status,omitzero"`
	DurationMS  *float64  `json:"duration_ms,omitzero"`
	CostUSD     *float64  `json:"cost_usd,omitzero"`
	Label       string    `json:"label,omitzero"`
	TaskSuccess *bool     `json:"task_success,omitzero"`
	Handoff     *bool     `json:"handoff,omitzero"`
	Protocol    *Protocol `json:"protocol,omitzero"`
	Live        *Live     `json:"live,omitzero"`
	// Cwd is the folder in which the agent worked.
	Cwd string `json:"cwd,omitzero"`
	// UserRequest is what the person wrote since the session's previous call. It is a payload, like Arguments.
	UserRequest string `json:"user_request,omitzero"`
	// Sampled says that only a sample of the traffic was recorded, so the call's session may lack calls.
	Sampled bool `json:"sampled,omitzero"`
	// Extra is an object with the record's other fields.
	Extra JSON `json:"-"`
}

// Protocol is what the MCP wire showed of a call.
type Protocol struct {
	Version   string `json:"version,omitzero"`
	Transport string `json:"transport,omitzero"`
	ErrorCode int64  `json:"error_code,omitzero"`
	Rounds    int    `json:"rounds,omitzero"`
	// Conversation handles are credentials, so only their hashes are kept.
	HandleSent     string `json:"handle_sent,omitzero"`
	HandleReturned string `json:"handle_returned,omitzero"`
	HandleRefused  bool   `json:"handle_refused,omitzero"`
	// SessionFrom names what the session was taken from.
	SessionFrom string `json:"session_from,omitzero"`
	// Client is the MCP client's name and version.
	Client string `json:"client,omitzero"`
	// Method is set for a fetch: resources/read or prompts/get.
	Method string `json:"method,omitzero"`
	// Extra is an object with the other fields.
	Extra JSON `json:"-"`
}

// IsFetch reports whether the record is of an MCP resource or prompt.
// No tool ran, so only its result is put to a policy.
func (c *Call) IsFetch() bool {
	return c.Protocol != nil && c.Protocol.Method == c.Tool && mcpwire.IsFetch(c.Tool)
}

// Live is what the deployed policy did with a call.
type Live struct {
	Action            Action   `json:"action,omitzero"`
	Mode              Mode     `json:"mode,omitzero"`
	ReasonCodes       []string `json:"reason_codes,omitzero"`
	RiskScore         int      `json:"risk_score,omitzero"`
	OutputReasonCodes []string `json:"output_reason_codes,omitempty"`
	DataClasses       []string `json:"data_classes,omitempty"`
	EvaluationTimeMS  *float64 `json:"evaluation_time_ms,omitzero"`
	PolicyDigest      string   `json:"policy_digest,omitzero"`
	DecisionID        string   `json:"decision_id,omitzero"`
	ReceiptID         string   `json:"receipt_id,omitzero"`
	// Cohort is Canary or Control, where two arms are compared.
	Cohort string `json:"cohort,omitzero"`
	// Forced says who had the policy enforced without a go, and why.
	Forced string `json:"forced,omitzero"`
	// Unrepeatable says why the enforcer knew the session otherwise than a replay will. Parity leaves the call out.
	Unrepeatable string `json:"unrepeatable,omitzero"`
	// Extra is an object with the other fields.
	Extra JSON `json:"-"`
}

// MarshalJSON writes the call record on one line.
func (c Call) MarshalJSON() ([]byte, error) {
	type fields Call
	// A record that was stored before these fields were known has them in Extra, and a name may appear only once.
	extra := c.Extra
	if c.Cwd != "" {
		extra = without(extra, "cwd")
	}
	if c.UserRequest != "" {
		extra = without(extra, requestField.name)
	}
	if c.Sampled {
		extra = without(extra, "sampled")
	}
	return marshalWith(fields(c), extra)
}

// MarshalJSON writes the known fields, then the others.
func (p Protocol) MarshalJSON() ([]byte, error) {
	type fields Protocol
	return marshalWith(fields(p), p.Extra)
}

// MarshalJSON writes the known fields, then the others.
func (l Live) MarshalJSON() ([]byte, error) {
	type fields Live
	return marshalWith(fields(l), l.Extra)
}

// asWritten admits what Python's json module admits inside a value: repeated keys and lone surrogates.
var asWritten = json.JoinOptions(
	jsontext.AllowDuplicateNames(true),
	jsontext.AllowInvalidUTF8(true),
	jsontext.PreserveRawStrings(true),
)

// marshalWith writes one object that holds the fields and then the members of extra.
func marshalWith(fields any, extra JSON) ([]byte, error) {
	known, err := json.Marshal(fields, asWritten)
	if err != nil || extra == "" {
		return known, err
	}
	others, err := jsontext.AppendFormat(nil, []byte(extra), asWritten)
	if err != nil || len(others) <= len("{}") {
		return known, err
	}
	joined := bytes.TrimSuffix(known, []byte("}"))
	if len(known) > len("{}") {
		joined = append(joined, ',')
	}
	return append(joined, others[len("{"):]...), nil
}
