package probe

import (
	"context"
	"maps"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/text/human"
)

const mostPages = 1000

// listing is a kind of list. Its capability and its items both stand under the plural of noun.
type listing struct {
	noun, key string
	page      func(ctx context.Context, p *peer, cursor string) (any, error)
}

var (
	tools     = listing{noun: "tool", key: "name", page: toolsPage}
	resources = listing{noun: "resource", key: "uri", page: resourcesPage}
	prompts   = listing{noun: "prompt", key: "name", page: promptsPage}
)

func toolsPage(ctx context.Context, p *peer, cursor string) (any, error) {
	return p.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
}

func resourcesPage(ctx context.Context, p *peer, cursor string) (any, error) {
	return p.ListResources(ctx, &mcp.ListResourcesParams{Cursor: cursor})
}

func promptsPage(ctx context.Context, p *peer, cursor string) (any, error) {
	return p.ListPrompts(ctx, &mcp.ListPromptsParams{Cursor: cursor})
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func (e *era) list(l listing) outcome {
	plural := l.noun + "s"
	advertised := replyOf(e.info.Capabilities, nil).result.Get(plural).Exists()
	items := map[string]gjson.Result{}
	// cursors has that of each page so far. The first page has the empty one.
	cursors := map[string]bool{}
	for cursor := ""; len(cursors) == 0 || cursor != ""; {
		if cursors[cursor] || len(cursors) == mostPages {
			return fail("paging does not end: there is still a cursor after %s", human.Count(len(cursors), "page"))
		}
		cursors[cursor] = true
		listsBefore := e.wire.seen().cacheable
		r := e.request(e.main, func(ctx context.Context) (any, error) { return l.page(ctx, e.main, cursor) })
		if r.kind != success && (advertised || r.kind != protocolError) {
			return fail("page %d got %v", len(cursors), r)
		}
		// The SDK gives an empty list for one that is missing, so only the wire tells.
		if advertised && e.Session == nil && e.wire.seen().cacheable == listsBefore {
			return fail("page %d has no list of %s", len(cursors), plural)
		}
		for _, item := range r.result.Get(plural).Array() {
			key := item.Get(l.key).Str
			if key == "" {
				return fail("a %s has no %s", l.noun, l.key)
			}
			if items[key].Exists() {
				return fail("%s is listed twice", key)
			}
			items[key] = item
		}
		cursor = r.result.Get("nextCursor").Str
	}
	if l.noun == tools.noun {
		e.keepTools(items)
		for _, name := range sortedKeys(items) {
			if items[name].Get("inputSchema.type").Str != "object" {
				return fail("the inputSchema of %s is not of type object", name)
			}
		}
	}
	switch {
	case !advertised && len(items) > 0:
		return fail("%s listed, but the capability is not advertised", human.Count(len(items), l.noun))
	case !advertised:
		return passed("neither advertised nor served")
	}
	return passed("%s on %s", human.Count(len(items), l.noun), human.Count(len(cursors), "page"))
}

// keepTools notes the outline of each tool, for a later version to be compared with.
func (e *era) keepTools(listed map[string]gjson.Result) {
	e.Tools = map[string]Tool{}
	for _, name := range sortedKeys(listed) {
		e.Tools[e.name(name)] = Tool{
			Input:  e.outline(listed[name].Get("inputSchema")),
			Output: e.outline(listed[name].Get("outputSchema")),
		}
	}
}
