package probe

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
)

// Versions that no server can know, one for each era.
const pastVersion, futureVersion = "1999-01-01", "2999-01-01"

// wanted is the versions that the server has to speak, each with who wants it.
func (e *era) wanted() map[string]string {
	wanted := map[string]string{}
	for _, client := range e.result.Clients {
		wanted[client.Protocol] = "recorded clients use it"
	}
	if e.Against != nil {
		for _, before := range e.Against.Eras {
			if before.Spoken {
				wanted[before.Protocol] = "the saved version spoke it"
			}
		}
	}
	for _, version := range e.Contract.protocols {
		wanted[version] = "the contract requires it"
	}
	for version := range wanted {
		if !versionForm.MatchString(version) || isModern(version) != e.modern() {
			delete(wanted, version)
		}
	}
	return wanted
}

// negotiation tells a server that declines an era, which it may, from one that botches it.
func (e *era) negotiation() outcome {
	method := "initialize"
	if e.modern() {
		method = "server/discover"
	}
	if e.Session != nil {
		return skip("the caller's client negotiated")
	}
	if e.Spoken {
		return passed("%s agreed on %s", method, e.Protocol)
	}
	wanted := e.wanted()
	if versions := sortedKeys(wanted); versions != nil {
		return fail("%s is not spoken, but %s: %v", versions[0], wanted[versions[0]], e.refused)
	}
	return e.declined(method)
}

// declined examines how the server refused the method that opens this era.
func (e *era) declined(method string) outcome {
	// The SDK falls back to the handshake whatever became of server/discover, so only the wire tells.
	seen := e.wire.seen()
	status := http.StatusOK // stdio has none
	if seen.firstStatus != nil {
		status = *seen.firstStatus
	}
	discovered := e.modern() && status < http.StatusBadRequest && seen.first.Get("result").Exists()
	switch {
	case status == 0:
		return fail("%s got no answer", method)
	case status >= http.StatusInternalServerError:
		return fail("%s got HTTP %d", method, status)
	case seen.first.Get("error.code").Int() == jsonrpc.CodeInternalError:
		return fail("%s got JSON-RPC error %d, an internal error", method, jsonrpc.CodeInternalError)
	case discovered && (!seen.first.Get("result.supportedVersions").IsArray() || seen.offers(e.Protocol)):
		return fail("server/discover gave a result that a client cannot use; " +
			"it needs supportedVersions and capabilities")
	}
	if errors.Is(e.refused, errOtherEra) && e.modern() {
		return skip("handshake-only: server/discover does not offer %s", e.Protocol)
	}
	if r := replyOf(nil, e.refused); r.kind != protocolError || r.code == jsonrpc.CodeInternalError {
		return fail("%s neither succeeded nor was declined: %v", method, e.refused)
	}
	return skip("%s is declined", method)
}

// offers reports whether the answer to server/discover lists a version.
func (s sightings) offers(version string) bool {
	offered := s.first.Get("result.supportedVersions").Array()
	return slices.ContainsFunc(offered, func(v gjson.Result) bool { return v.Str == version })
}

func (e *era) unsupportedVersion() outcome {
	if e.Session != nil {
		return skip(needsOwnConnections) // a clumsy refusal could break the caller's session
	}
	if e.modern() {
		return e.unsupportedInCall()
	}
	return e.unsupportedInHandshake()
}

func (e *era) unsupportedInHandshake() outcome {
	w := &wire{relied: &e.relied}
	p, err := e.dial(e.Target, pastVersion, w)
	e.close(p)
	first := w.seen().first
	switch {
	case first.Get("result.protocolVersion").Str == pastVersion:
		return fail("it agreed to version %s, which does not exist", pastVersion)
	case err == nil:
		return passed("it offers %s instead", p.InitializeResult().ProtocolVersion)
	case first.Get("error.code").Exists():
		return passed("JSON-RPC error %d", first.Get("error.code").Int())
	}
	return fail("neither another version nor an error: %v", err)
}

func (e *era) unsupportedInCall() outcome {
	r := e.request(e.main, func(ctx context.Context) (any, error) {
		params := absentTool.params()
		params.Meta = mcp.Meta{mcpwire.VersionKey: futureVersion}
		return e.main.CallTool(ctx, params)
	})
	if r.code != mcp.CodeUnsupportedProtocolVersion || len(r.data.Get("supported").Array()) == 0 {
		return fail("version %s got %v; expected JSON-RPC error %d with the supported versions",
			futureVersion, r, mcp.CodeUnsupportedProtocolVersion)
	}
	return passed("%s with the supported versions", r.shape())
}

func (e *era) olderVersions() outcome {
	wanted := e.wanted()
	delete(wanted, e.Protocol)
	switch {
	case len(wanted) == 0:
		return skip("neither the contract nor recorded traffic names another version")
	case e.Session != nil:
		return skip(needsOwnConnections)
	}
	for _, version := range sortedKeys(wanted) {
		if !e.speaks(version) {
			return fail("%s is not spoken, but %s", version, wanted[version])
		}
	}
	return passed("it also speaks %s", strings.Join(sortedKeys(wanted), ", "))
}

// speaks takes the server's word on a later version, which the SDK could not ask for.
func (e *era) speaks(version string) bool {
	if e.modern() {
		return e.wire.seen().offers(version)
	}
	p, err := e.dial(e.Target, version, e.wire)
	e.close(p)
	return err == nil && p.InitializeResult().ProtocolVersion == version
}

//nolint:staticcheck // finding reliance on what is deprecated is the purpose
func (e *era) metadata() outcome {
	server, capabilities := e.info.ServerInfo, e.info.Capabilities
	if server != nil && server.Name != "" {
		e.result.Server = strings.TrimSpace(server.Name + " " + server.Version)
	}
	if capabilities == nil {
		return fail("the server states no capabilities")
	}
	if capabilities.Logging != nil {
		e.relied.add(logging, "advertises it")
	}
	if _, ok := capabilities.Extensions["io.modelcontextprotocol/tasks"]; ok {
		e.relied.add(tasks, "advertises the extension")
	}
	if server == nil || server.Name == "" || server.Version == "" {
		return fail("serverInfo lacks a name or a version")
	}
	return passed("%s", e.result.Server)
}
