package probe

import (
	"cmp"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Client is a client, as recorded traffic shows it.
type Client struct {
	Name      string `json:"name"`
	Protocol  string `json:"protocol"`
	Transport string `json:"transport"`
	Calls     int    `json:"calls"`
}

// mostClients bounds the report, since clients name themselves.
const mostClients = 200

const notRecorded = "unknown"

// Traffic tallies recorded calls. The zero value is ready.
type Traffic struct {
	calls  map[Client]int
	relied map[string]int
}

var oldTransports = map[string]string{
	"ws": webSocket, "wss": webSocket, "websocket": webSocket, "sse": httpSSE, "http+sse": httpSSE, "http-sse": httpSSE,
}

// Add counts a call.
func (t *Traffic) Add(call *toolcall.Call) {
	if t.calls == nil {
		t.calls, t.relied = map[Client]int{}, map[string]int{}
	}
	p := cmp.Or(call.Protocol, &toolcall.Protocol{})
	client := Client{Name: p.Client, Protocol: p.Version, Transport: p.Transport}
	if t.calls[client] == 0 && len(t.calls) >= mostClients {
		client = Client{Name: "others"}
		if versionForm.MatchString(p.Version) {
			client.Protocol = p.Version
		}
	}
	t.calls[client]++
	transport := strings.ToLower(p.Transport)
	if feature, ok := oldTransports[transport]; ok {
		t.relied[feature]++
	} else if p.SessionFrom == "mcp-session" && strings.Contains(transport, "http") {
		t.relied[sessionHeader]++
	}
}

func (t *Traffic) clients() (all []Client) {
	if t == nil {
		return nil
	}
	clean := func(text string) string { return cmp.Or(human.Clip(mask.Default().Name(text), 80), notRecorded) }
	for c, calls := range t.calls {
		all = append(all, Client{
			Name: clean(c.Name), Protocol: clean(c.Protocol), Transport: clean(c.Transport), Calls: calls,
		})
	}
	slices.SortFunc(all, func(a, b Client) int {
		return cmp.Or(b.Calls-a.Calls, cmp.Compare(a.Name, b.Name), cmp.Compare(a.Protocol, b.Protocol),
			cmp.Compare(a.Transport, b.Transport))
	})
	return all
}

func (t *Traffic) reliance() (all []Reliance) {
	if t == nil {
		return nil
	}
	for _, feature := range sortedKeys(t.relied) {
		all = append(all, Reliance{
			Feature: feature, Source: "traffic", Detail: human.Count(t.relied[feature], "call"),
			Advice: advice[feature],
		})
	}
	return all
}
