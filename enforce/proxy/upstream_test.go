package proxy

import (
	"io"
	"net/http"
	"testing"

	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
)

func TestASignInIsNoProtocolErrorAndAResultNamesTheServer(t *testing.T) {
	r := record(t, Options{})
	url := r.front(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch request.Header.Get("Authorization") {
		case "":
			w.Header().Set("WWW-Authenticate", "Bearer")
			w.WriteHeader(http.StatusUnauthorized)
		case "Bearer narrow":
			w.Header().Set("WWW-Authenticate", `Bearer error="insufficient_scope"`)
			w.WriteHeader(http.StatusForbidden)
			_, _ = io.WriteString(w, `{"jsonrpc":"2.0","id":1,"error":{"code":-32001,"message":"scope"}}`)
		case "Bearer good":
			_, _ = io.WriteString(w, resultLine(1, "done", `,"_meta":{"`+mcpwire.ServerKey+`":{"name":"shop"}}`))
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	for _, credential := range []string{"", "Bearer narrow", "Bearer good", "Bearer banned"} {
		send(t, "POST", url, callLine(1, "t", ""), "Authorization", credential, sessionHeader, "s")
	}
	r.expect("status,server", `["cancelled"]`, `["cancelled"]`, `["ok","shop"]`, `["protocol_error","shop"]`)
}
