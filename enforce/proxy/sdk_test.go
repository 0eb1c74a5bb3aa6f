package proxy

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

func sdkServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "shop", Version: "1"}, nil)
	add := func(name string, do func(*mcp.CallToolRequest) *mcp.CallToolResult) {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}},
			func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return do(r), nil })
	}
	text := func(s string) []mcp.Content { return []mcp.Content{&mcp.TextContent{Text: s}} }
	add("echo", func(r *mcp.CallToolRequest) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: text(fmt.Sprint(r.Params.Meta["note"]))}
	})
	add("fail", func(*mcp.CallToolRequest) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: text("no"), IsError: true}
	})
	add("confirm", func(r *mcp.CallToolRequest) *mcp.CallToolResult {
		if r.Params.InputResponses["sure"] != nil {
			return &mcp.CallToolResult{Content: text("done")}
		}
		question := &mcp.ElicitParams{
			Message: "Sure?", RequestedSchema: map[string]any{"type": "object", "properties": map[string]any{}},
		}
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"sure": question}, RequestState: "asked"}
	})
	return server
}

func runSDKServer() { _ = sdkServer().Run(context.Background(), &mcp.StdioTransport{}) }

func TestGoSDK(t *testing.T) {
	transports := map[string]func(*recording, bool) mcp.Transport{
		"stdio": func(r *recording, _ bool) mcp.Transport {
			stdin, toProxy := io.Pipe()
			fromProxy, stdout := io.Pipe()
			done := make(chan struct{})
			go func() {
				defer close(done)
				_, _ = r.Stdio(r.t.Context(), []string{os.Args[0], "sdk-server"}, stdin, stdout, os.Stderr)
			}()
			r.stop = func() { <-done }
			return &mcp.IOTransport{Reader: fromProxy, Writer: toProxy}
		},
		"http": func(r *recording, modern bool) mcp.Transport {
			server := sdkServer()
			handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
				&mcp.StreamableHTTPOptions{Stateless: modern})
			return &mcp.StreamableClientTransport{Endpoint: r.front(handler)}
		},
	}
	for name, transport := range transports {
		for version, era := range map[string]struct{ session, rounds string }{
			"2025-11-25":   {`,"mcp-session"`, "1"},
			mcpwire.Modern: {"", "2"},
		} {
			t.Run(name+"/"+version, func(t *testing.T) {
				r := record(t, monitor(t, "{type: tool_blocklist, blocked: [echo]}"))
				client := mcp.NewClient(&mcp.Implementation{Name: "agent", Version: "2"}, &mcp.ClientOptions{
					ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
						return &mcp.ElicitResult{Action: "accept", Content: map[string]any{}}, nil
					},
				})
				session, err := client.Connect(t.Context(), transport(r, version == mcpwire.Modern),
					&mcp.ClientSessionOptions{ProtocolVersion: version})
				testkit.OK(t, err)
				for _, c := range [][2]string{{"echo", "kept"}, {"fail", "no"}, {"confirm", "done"}} {
					result, err := session.CallTool(t.Context(),
						&mcp.CallToolParams{Name: c[0], Meta: mcp.Meta{"note": "kept"}})
					testkit.OK(t, err)
					if result.Content[0].(*mcp.TextContent).Text != c[1] {
						t.Errorf("%s: %+v", c[0], result.Content[0])
					}
				}
				if _, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "absent"}); err == nil {
					t.Error("an unknown tool was called")
				}
				testkit.OK(t, session.Close())
				rest := fmt.Sprintf(`,%q,%q,"agent 2"%s]`, name, version, era.session)
				r.expect("tool,status,live.action,protocol.rounds,protocol.transport,"+
					"protocol.version,protocol.client,protocol.session_from",
					`["echo","ok","DENY",1`+rest, `["fail","tool_error","ALLOW",1`+rest,
					`["confirm","ok","ALLOW",`+era.rounds+rest, `["absent","protocol_error","ALLOW",1`+rest)
			})
		}
	}
}
