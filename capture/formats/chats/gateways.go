package chats

import (
	"cmp"
	"errors"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/message"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/mcpcall"
)

// Gateways log a request and its response in a row of their own.

var (
	errRedactedRow = errors.New("LiteLLM left out its messages, and any call in them; " +
		"set turn_off_message_logging to false")
	errBodyElsewhere = errors.New("its response is so large that Bedrock put it in another S3 object; " +
		"put that object in the row as output.outputBodyJson")
)

const gatewayDoubt = "the log has calls both from models and through LiteLLM's MCP gateway, which may be the same " +
	"calls; export the rows with call_type call_mcp_tool, or the others"

// readGatewayRow reports whether it has dealt with all of a document.
func (c *conversations) readGatewayRow(x *exchange, row *object) bool {
	if row.First("output.outputBodyS3Path").Exists() && !row.First("output.outputBodyJson").Exists() {
		c.out.Reject(c.line, errBodyElsewhere)
	}
	if !row.Get("call_type").Exists() {
		return false
	}
	x.session = row.Session()
	c.at = reader.Time(row.Get("startTime"))
	c.turns.logged.CostUSD = message.Dollars(row.First("response_cost", "spend"))
	if took := reader.MillisBetween(c.at, reader.Time(row.Get("endTime"))); took != nil {
		c.turns.logged.DurationMS = *took
	}
	if call := reader.Unquoted(row.Get("metadata")).Get("mcp_tool_call_metadata"); call.Get("name").Exists() {
		c.addGatewayCall(x, row.Result, call)
		return true
	}
	if row.Get("messages.0.content").Str == "redacted-by-litellm" {
		c.out.Reject(c.line, errRedactedRow)
		return true
	}
	// A row of the spend logs has its request in a column of its own.
	request := reader.Unquoted(row.Get("proxy_server_request"))
	if !row.history.Exists() && c.readHistory(x, objectOf(request)) {
		c.readResponse(row.Result)
		return true
	}
	return false
}

func (c *conversations) addGatewayCall(x *exchange, row, logged gjson.Result) {
	c.hasGatewayCalls = true
	c.readCall = true
	result := logged.Get("result")
	call := &toolcall.Call{
		ID:        reader.First(row, "id", "request_id").Str,
		Session:   cmp.Or(logged.Get("mcp_session_id").Str, x.session),
		Time:      c.at,
		Server:    logged.Get("mcp_server_name").Str,
		Tool:      logged.Get("name").Str,
		Arguments: reader.Arguments(logged.Get("arguments")),
		Status:    reader.Status(row.Get("status").Str == "failure" || result.Get("isError").Bool()),
	}
	if result.Get("content").IsArray() {
		call.Result = mcpcall.Content(result)
	} else {
		call.Result = reader.Result(result)
	}
	c.queue.Add(c.line, "gateway", call)
}
