package mirror

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/mcpcall"
)

// The outcomes that have no error code.
const (
	succeeded     = "ok"
	toolError     = "tool error"
	handleRefused = "handle refused"
	protocolError = "protocol error"
	timedOut      = "timeout"
	noAnswer      = "no answer"
)

const (
	// transportRejected is the SDK's own code for a request that got no JSON-RPC answer.
	transportRejected = -32005
	// largestKept bounds memory, since all answers are held until they are compared.
	largestKept = 16 << 10
)

// An answer is a call as it ended, with what is compared of it.
type answer struct {
	toolcall.Call
	// outcome is the status and the kind of error.
	outcome string
	// shape is nil unless the call succeeded.
	shape shape
}

// readAnswer records a call as the proxy would have, with its handles hashed.
func readAnswer(
	handles mcpcall.Handles, tool string, arguments toolcall.JSON, result *mcp.CallToolResult, failure error,
) *answer {
	response, outcome := responseOf(result, failure)
	params := fmt.Sprintf(`{"name":%s,"arguments":%s}`, toolcall.Text(tool), arguments)
	request := handles.ReadRequest(gjson.Parse(params))
	if _, unfinished := request.Finish(response); unfinished {
		outcome = mcpwire.InputRequired // with no status, since it is the mirror that cannot go on
	}
	got := &answer{Call: request.Call, outcome: cmp.Or(outcome, outcomeOf(request.Call))}
	if got.outcome == succeeded {
		got.shape = shapeOf(got.Call, response.Get("result.content.#.type").Array())
	}
	if len(got.Result) > largestKept {
		got.Result = ""
	}
	return got
}

// responseOf turns what the SDK returned back into JSON-RPC. The outcome is empty if the server answered.
func responseOf(result *mcp.CallToolResult, failure error) (response gjson.Result, outcome string) {
	fields := map[string]any{"result": result}
	if wire, ok := errors.AsType[*jsonrpc.Error](failure); ok && wire.Code != transportRejected {
		fields = map[string]any{"error": wire}
	} else if failure != nil {
		fields = map[string]any{"error": map[string]string{"message": failure.Error()}}
		outcome = noAnswer
		if errors.Is(failure, context.DeadlineExceeded) {
			outcome = timedOut
		}
	}
	text, _ := json.Marshal(fields) // it was decoded from JSON
	return gjson.ParseBytes(text), outcome
}

// recorded is the recording's answer, or nil if it does not say how the call ended.
func (s Step) recorded() *answer {
	outcome := outcomeOf(s.Call)
	// A handle that had expired by then is fresh in the mirror, and the input of later rounds was not recorded.
	hadRounds := s.Protocol != nil && s.Protocol.Rounds > 1
	if outcome == "" || outcome == handleRefused || hadRounds {
		return nil
	}
	got := &answer{Call: s.Call, outcome: outcome}
	if outcome == succeeded {
		got.shape = shapeOf(s.Call, nil)
	}
	return got
}

func outcomeOf(call toolcall.Call) string {
	wire := call.Protocol
	switch {
	case call.Status == toolcall.StatusOK:
		return succeeded
	case call.Status == toolcall.StatusToolError && wire != nil && wire.HandleRefused:
		return handleRefused
	case call.Status == toolcall.StatusToolError:
		return toolError
	case call.Status == toolcall.StatusProtocolError && wire != nil && wire.ErrorCode != 0:
		return fmt.Sprint(protocolError, " ", wire.ErrorCode)
	case call.Status == toolcall.StatusProtocolError:
		return protocolError
	}
	return ""
}

func failed(call toolcall.Call) bool {
	return call.Status == toolcall.StatusToolError || call.Status == toolcall.StatusProtocolError
}
