package records

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

const addRecorder = "TealTiger keeps none; add woulddeny's Recorder middleware"

// TealTiger is AG2's decisions and receipts, which are joined by decision id. They hold no arguments.
var TealTiger = reader.Format{
	Name:      "ag2",
	Aliases:   []string{"tealtiger"},
	Title:     "TealTiger decisions and receipts",
	Recognise: reader.JSONWith(`(?s)"decision_id"\s*:.*"tool_name"\s*:`, `(?s)"tool_name"\s*:.*"decision_id"\s*:`),
	Read:      readTealTiger,
	Remedies:  reader.Remedies{Arguments: addRecorder, Session: addRecorder},
}

var receiptStatuses = map[string]string{
	"executed": toolcall.StatusOK,
	"error":    toolcall.StatusToolError,
	"blocked":  toolcall.StatusBlocked,
}

func readTealTiger(in *reader.Input, out *reader.Sink) error {
	queue := reader.NewQueue(out)
	return queue.ReadDocuments(in, func(d reader.Document) {
		reader.Walk(d.Result, func(v gjson.Result) bool {
			tool := v.Get("tool_name")
			if v.Get("decision_id").Str == "" || !tool.Exists() {
				return false
			}
			if tool.Str != "*" { // a frozen agent's whole turn is no call, and has no receipt
				readDecisionOrReceipt(queue, d.Line, gjson.Parse(strings.Clone(v.Raw)))
			}
			return true
		})
	})
}

func readDecisionOrReceipt(queue *reader.Queue, line int64, v gjson.Result) {
	id, tool, agent := v.Get("decision_id").Str, v.Get("tool_name").Str, v.Get("agent_name").Str
	var codes []string
	for _, code := range v.Get("reason_codes").Array() {
		codes = append(codes, code.Str)
	}
	latest := "latest/" + agent + "/" + tool
	latestWithReceipt := "receipted/" + latest
	if len(codes) > 0 && strings.HasPrefix(codes[0], "OUTPUT_") {
		// A finding in a result is a second decision, made right after its call's receipt.
		if call := cmp.Or(queue.Find(latestWithReceipt), queue.Find(latest)); call != nil && queue.Find(id) == nil {
			call.Live.OutputReasonCodes = codes
			queue.Alias(call, id)
		}
		return
	}
	call := queue.Find(id)
	if call == nil {
		call = queue.Add(line, id, &toolcall.Call{
			ID:      id,
			Time:    reader.Time(v.Get("timestamp_ms")),
			Session: reader.Session(v),
			Agent:   agent,
			Tool:    tool,
			Live: &toolcall.Live{
				Action:      toolcall.Action(v.Get("action").Str),
				ReasonCodes: codes,
				RiskScore:   int(v.Get("risk_score").Int()),
				DecisionID:  id,
			},
		})
		queue.Alias(call, latest)
	}
	if receipt := v.Get("receipt_id").Str; receipt != "" {
		call.Live.ReceiptID = receipt
		call.Live.PolicyDigest = v.Get("policy_digest").Str
		call.Status = receiptStatuses[v.Get("execution_outcome").Str]
		queue.Alias(call, latestWithReceipt)
	}
	if took := v.Get("evaluation_time_ms"); took.Exists() {
		call.Live.Mode = toolcall.Mode(v.Get("mode").Str)
		call.Live.EvaluationTimeMS = new(took.Float())
	}
}
