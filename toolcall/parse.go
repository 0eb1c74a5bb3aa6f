package toolcall

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/text/when"
)

// Parse reads one call record. Its errors quote none of the record's values.
func Parse(record string) (call Call, err error) {
	switch {
	case len(record) > MaxSize:
		return call, fmt.Errorf("larger than the limit of %d MiB per call", MaxSize>>20)
	case !utf8.ValidString(record):
		return call, errors.New("not UTF-8; save the file as UTF-8")
	case jsontree.Deeper(record, MaxDepth):
		return call, fmt.Errorf("nested deeper than the limit of %d levels", MaxDepth)
	}
	call.Extra, err = readObject(record, &call, callFields)
	if err == nil && strings.TrimSpace(call.Tool) == "" {
		err = errors.New(`"tool" is missing`)
	}
	return call, err
}

// UnmarshalJSON is Parse.
func (c *Call) UnmarshalJSON(data []byte) (err error) {
	*c, err = Parse(string(data))
	return err
}

// UnmarshalJSON reads the protocol part of a call record.
func (p *Protocol) UnmarshalJSON(data []byte) (err error) {
	p.Extra, err = readObject(string(data), p, protocolFields)
	return err
}

// UnmarshalJSON reads the live part of a call record.
func (l *Live) UnmarshalJSON(data []byte) (err error) {
	l.Extra, err = readObject(string(data), l, liveFields)
	return err
}

var statuses = []string{StatusOK, StatusToolError, StatusProtocolError, StatusBlocked, StatusHeld, StatusCancelled}

var callFields = []field[Call]{
	{"id", func(c *Call, raw string) error { return setText(&c.ID, raw) }},
	{"session", func(c *Call, raw string) error { return setText(&c.Session, raw) }},
	{"agent", func(c *Call, raw string) error { return setText(&c.Agent, raw) }},
	{"tool", func(c *Call, raw string) error { return setText(&c.Tool, raw) }},
	{"arguments", func(c *Call, raw string) error { return setJSON(&c.Arguments, raw) }},
	{"result", func(c *Call, raw string) error { return setJSON(&c.Result, raw) }},
	{"label", func(c *Call, raw string) error { return setWord(&c.Label, raw, Benign, Harmful) }},
	{"status", func(c *Call, raw string) error { return setWord(&c.Status, raw, statuses...) }},
	{"time", func(c *Call, raw string) error { return setTime(&c.Time, raw) }},
	{"server", func(c *Call, raw string) error { return setText(&c.Server, raw) }},
	{"principal", func(c *Call, raw string) error { return setText(&c.Principal, raw) }},
	{"duration_ms", func(c *Call, raw string) error { return setAmount(&c.DurationMS, raw) }},
	{"cost_usd", func(c *Call, raw string) error { return setAmount(&c.CostUSD, raw) }},
	{"task_success", func(c *Call, raw string) error { return setFlag(&c.TaskSuccess, raw) }},
	{"handoff", func(c *Call, raw string) error { return setFlag(&c.Handoff, raw) }},
	{"cwd", func(c *Call, raw string) error {
		if raw[0] != '"' || !utf8.ValidString(jsontree.Unquote(raw)) {
			return errOtherField
		}
		return setText(&c.Cwd, raw)
	}},
	requestField,
	{"sampled", func(c *Call, raw string) error {
		var sampled *bool
		if setFlag(&sampled, raw) != nil {
			return errOtherField
		}
		c.Sampled = sampled != nil && *sampled
		return nil
	}},
	{"protocol", func(c *Call, raw string) error {
		c.Protocol = new(Protocol)
		return c.Protocol.UnmarshalJSON([]byte(raw))
	}},
	{"live", func(c *Call, raw string) error {
		c.Live = new(Live)
		return c.Live.UnmarshalJSON([]byte(raw))
	}},
}

var protocolFields = []field[Protocol]{
	{"version", func(p *Protocol, raw string) error { return setText(&p.Version, raw) }},
	{"transport", func(p *Protocol, raw string) error { return setText(&p.Transport, raw) }},
	{"error_code", func(p *Protocol, raw string) error { return setWhole(&p.ErrorCode, raw) }},
	{"rounds", func(p *Protocol, raw string) error { return setWhole(&p.Rounds, raw) }},
	{"handle_sent", func(p *Protocol, raw string) error { return setText(&p.HandleSent, raw) }},
	{"handle_returned", func(p *Protocol, raw string) error { return setText(&p.HandleReturned, raw) }},
	{"handle_refused", func(p *Protocol, raw string) error {
		var refused *bool
		err := setFlag(&refused, raw)
		p.HandleRefused = refused != nil && *refused
		return err
	}},
	{"session_from", func(p *Protocol, raw string) error { return setText(&p.SessionFrom, raw) }},
	{"method", func(p *Protocol, raw string) error { return setText(&p.Method, raw) }},
	{"client", func(p *Protocol, raw string) error { return setText(&p.Client, raw) }},
}

var liveFields = []field[Live]{
	// AG2 writes MONITOR as the action of a result that it redacted and delivered.
	{"action", func(l *Live, raw string) error {
		return setWord(&l.Action, raw, Allow, Ask, Deny, Unknown, "MONITOR")
	}},
	{"mode", func(l *Live, raw string) error { return setWord(&l.Mode, raw, Observe, Monitor, Enforce) }},
	{"reason_codes", func(l *Live, raw string) error { return setTexts(&l.ReasonCodes, raw) }},
	{"risk_score", func(l *Live, raw string) error { return setWhole(&l.RiskScore, raw) }},
	{"output_reason_codes", func(l *Live, raw string) error { return setTexts(&l.OutputReasonCodes, raw) }},
	{"data_classes", func(l *Live, raw string) error { return setTexts(&l.DataClasses, raw) }},
	{"evaluation_time_ms", func(l *Live, raw string) error { return setAmount(&l.EvaluationTimeMS, raw) }},
	{"policy_digest", func(l *Live, raw string) error { return setText(&l.PolicyDigest, raw) }},
	{"decision_id", func(l *Live, raw string) error { return setText(&l.DecisionID, raw) }},
	{"receipt_id", func(l *Live, raw string) error { return setText(&l.ReceiptID, raw) }},
	{"cohort", func(l *Live, raw string) error { return setWord(&l.Cohort, raw, Canary, Control) }},
	{"forced", func(l *Live, raw string) error { return setText(&l.Forced, raw) }},
	{"unrepeatable", func(l *Live, raw string) error { return setText(&l.Unrepeatable, raw) }},
}

// scalar is the text of a string or number, without space around it.
func scalar(raw string) string {
	if raw[0] == '"' {
		return strings.TrimSpace(jsontree.Unquote(raw))
	}
	return raw
}

func setJSON(into *JSON, raw string) error {
	*into = JSON(raw)
	return nil
}

func setTime(into *time.Time, raw string) (err error) {
	if text := scalar(raw); text != "" {
		*into, err = when.Parse(text)
	}
	return err
}

// setText also takes a number, as its digits, since ids are often written as numbers.
func setText(into *string, raw string) error {
	switch c := raw[0]; {
	case c == '"':
		*into = jsontree.Unquote(raw)
		if !utf8.ValidString(*into) {
			return errors.New("holds half of a surrogate pair")
		}
	case c == '-' || c >= '0' && c <= '9':
		*into = raw
	default:
		return errors.New("must be text")
	}
	return nil
}

func setTexts(into *[]string, raw string) error {
	if raw[0] != '[' {
		return errors.New("must be a list")
	}
	*into = []string{}
	for item := range jsontree.Parse(raw).Items() {
		var text string
		if err := setText(&text, item.Raw()); err != nil {
			return err
		}
		*into = append(*into, text)
	}
	return nil
}

func setWord[T ~string](into *T, raw string, valid ...T) error {
	text := scalar(raw)
	for _, word := range valid {
		if strings.EqualFold(text, string(word)) {
			*into = word
			return nil
		}
	}
	if text == "" {
		return nil
	}
	// The copy lets the list stay on the caller's stack.
	return fmt.Errorf("must be one of %v", slices.Clone(valid))
}

// largestAmount keeps sums of costs and durations, and of their squares, finite.
const largestAmount = 1e15

func setAmount(into **float64, raw string) error {
	text := scalar(raw)
	if text == "" {
		return nil
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || f < 0 || f > largestAmount || math.IsNaN(f) {
		return errors.New("must be a number that is not negative, with a decimal point and no unit")
	}
	*into = &f
	return nil
}

func setWhole[T int | int64](into *T, raw string) error {
	n, err := strconv.ParseInt(strings.TrimSuffix(scalar(raw), ".0"), 10, 64)
	if err != nil {
		return errors.New("must be a whole number")
	}
	*into = T(n)
	return nil
}

func setFlag(into **bool, raw string) error {
	switch strings.ToLower(scalar(raw)) {
	case "true", "yes", "1", "1.0":
		*into = new(true)
	case "false", "no", "0", "0.0":
		*into = new(false)
	case "":
	default:
		return errors.New("must be true or false")
	}
	return nil
}
