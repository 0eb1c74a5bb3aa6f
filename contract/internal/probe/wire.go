package probe

import (
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
)

// wire notes what the SDK smooths over: fields that a server left out.
type wire struct {
	relied *features
	mu     sync.Mutex
	noted  sightings
}

// sightings are what the messages so far have shown.
type sightings struct {
	// first is the first response.
	first gjson.Result
	// Of the results, untyped counts those without a known resultType, and cacheable those that need cache hints.
	results, untyped, cacheable int
	// firstStatus is that of the first HTTP request that was not redirected, or 0 if it had no answer.
	firstStatus *int
	// unhinted names the results that lack cache hints.
	unhinted []string
	// questions counts requests for input, and rounds those that came as input_required.
	questions, rounds int
}

// cacheableMethods has the methods whose results need cache hints, by the key of the list in such a result.
var cacheableMethods = map[string]string{
	"supportedVersions": "server/discover", "tools": "tools/list", "resources": "resources/list",
	"prompts": "prompts/list",
}

func (w *wire) seen() sightings {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.noted
}

func (w *wire) answered(status int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.noted.firstStatus == nil && status/100 != 3 {
		w.noted.firstStatus = &status
	}
}

func (w *wire) see(data []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	noted := &w.noted
	message := gjson.ParseBytes(data)
	result := message.Get("result")
	if !noted.first.Exists() && (result.Exists() || message.Get("error").Exists()) {
		noted.first = message
	}
	w.seeMethod(message)
	if !result.Exists() {
		return
	}
	noted.results++
	switch result.Get("resultType").Str {
	case "complete":
	case "task":
		w.relied.add(tasks, "answered with a task")
	case mcpwire.InputRequired:
		noted.rounds++
		for _, request := range result.Get("inputRequests").Map() {
			w.seeMethod(request)
		}
	default:
		noted.untyped++
	}
	for key, method := range cacheableMethods {
		if !result.Get(key).IsArray() {
			continue
		}
		noted.cacheable++
		ttl, scope := result.Get("ttlMs"), result.Get("cacheScope").Str
		hinted := ttl.Type == gjson.Number && ttl.Num >= 0 && (scope == "public" || scope == "private")
		if !hinted && !slices.Contains(noted.unhinted, method) {
			noted.unhinted = append(noted.unhinted, method)
		}
	}
	if result.Get("capabilities.tasks").Exists() || result.Get(`tools.#(execution.taskSupport=="required")`).Exists() {
		w.relied.add(tasks, "advertises it")
	}
}

func (w *wire) seeMethod(request gjson.Result) {
	method := request.Get("method").Str
	if feature, ok := deprecatedMethods[method]; ok {
		w.relied.add(feature, "sent "+method)
	}
	if method == "elicitation/create" || method == "sampling/createMessage" || method == "roots/list" {
		w.noted.questions++
	}
}

func (e *era) onTheWire(examine func(sightings) outcome) outcome {
	if !e.modern() {
		return skip(otherEraOnly)
	}
	if e.Session != nil {
		return skip(needsOwnConnections)
	}
	return examine(e.wire.seen())
}

func (e *era) cacheHints() outcome {
	return e.onTheWire(func(noted sightings) outcome {
		if noted.unhinted != nil {
			return fail("no valid ttlMs and cacheScope on %v", noted.unhinted)
		}
		return passed("ttlMs and cacheScope on all %d cacheable results", noted.cacheable)
	})
}

func (e *era) resultType() outcome {
	return e.onTheWire(func(noted sightings) outcome {
		if noted.untyped > 0 {
			return fail("%d of %d results have no known resultType", noted.untyped, noted.results)
		}
		return passed("on all %d results", noted.results)
	})
}
