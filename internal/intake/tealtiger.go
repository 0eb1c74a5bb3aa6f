package intake

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/toolcall"
)

// readTealTiger joins AG2's decisions and receipts by decision id. They hold no arguments.
func readTealTiger(in *input, out *sink) error {
	q := newQueue(out)
	return in.readInOrder(q, func(d document) {
		walk(d.Result, func(v gjson.Result) bool {
			id, tool := v.Get("decision_id").Str, v.Get("tool_name").Str
			if id == "" || !v.Get("tool_name").Exists() {
				return false
			}
			if tool != "*" { // a frozen agent's whole turn is no call, and has no receipt
				readGovernance(q, d.line, gjson.Parse(strings.Clone(v.Raw)))
			}
			return true
		})
	})
}

func readGovernance(q *queue, line int64, v gjson.Result) {
	id, tool, agent := v.Get("decision_id").Str, v.Get("tool_name").Str, v.Get("agent_name").Str
	var codes []string
	for _, code := range v.Get("reason_codes").Array() {
		codes = append(codes, code.Str)
	}
	latest := "latest/" + agent + "/" + tool
	if len(codes) > 0 && strings.HasPrefix(codes[0], "OUTPUT_") {
		// A finding in a result is a second decision, made right after its call's receipt.
		if e := cmp.Or(q.find("receipted/"+latest), q.find(latest)); e != nil && q.find(id) == nil {
			e.Live.OutputReasonCodes = codes
			q.alias(e, id)
		}
		return
	}
	e := q.find(id)
	if e == nil {
		e = q.add(line, id, &toolcall.Call{
			ID: id, Time: timeOf(v.Get("timestamp_ms")), Session: text(first(v, sessionPaths...)), Agent: agent, Tool: tool,
			Live: &toolcall.Live{Action: toolcall.Action(v.Get("action").Str), ReasonCodes: codes, RiskScore: int(v.Get("risk_score").Int()), DecisionID: id},
		})
		q.alias(e, latest)
	}
	if receipt := v.Get("receipt_id").Str; receipt != "" {
		e.Live.ReceiptID, e.Live.PolicyDigest = receipt, v.Get("policy_digest").Str
		e.Status = map[string]string{"executed": toolcall.StatusOK, "error": toolcall.StatusToolError, "blocked": toolcall.StatusBlocked}[v.Get("execution_outcome").Str]
		q.alias(e, "receipted/"+latest)
	}
	if took := v.Get("evaluation_time_ms"); took.Exists() {
		e.Live.Mode, e.Live.EvaluationTimeMS = toolcall.Mode(v.Get("mode").Str), new(took.Float())
	}
}
