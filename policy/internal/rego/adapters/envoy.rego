# Envoy's ext_authz v3 through the OPA-Envoy plugin, for an MCP request that is posted to /mcp with its body.
package woulddeny.adapter

request.parsed_body.jsonrpc := "2.0"
request.parsed_body.method := "tools/call"
request.parsed_body.params.name := input.tool
request.parsed_body.params.arguments := input.arguments
request.parsed_path := ["mcp"]
request.parsed_query := {}
request.truncated_body := false
request.version := {"ext_authz": "v3", "encoding": "protojson"}
request.attributes.request.time := input.time
request.attributes.request.http.method := "POST"
request.attributes.request.http.path := "/mcp"
request.attributes.request.http.headers["content-type"] := "application/json"
request.attributes.request.http.headers["mcp-session-id"] := input.session
request.attributes.request.http.body := json.marshal({
	"jsonrpc": "2.0", "id": 1, "method": "tools/call",
	"params": {"name": input.tool, "arguments": input.arguments},
})

# What Envoy's JWT filter has verified.
request.attributes.metadataContext.filterMetadata["envoy.filters.http.jwt_authn"].jwt_payload := input.claims

# Tokens are never recorded, so a rule that needs one is UNKNOWN.
request.attributes.request.http.headers.authorization := input.authorization
