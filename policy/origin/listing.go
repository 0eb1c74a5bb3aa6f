package origin

import (
	"encoding/json"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/policy/internal/history"
	"github.com/woulddeny/woulddeny/toolcall"
)

// listed is a value with its origins, as CEL and Rego see it.
type listed struct {
	Argument  string `json:"argument"`
	Kind      string `json:"kind"`
	Value     string `json:"value"`
	Requested bool   `json:"requested"`
	// Fields are written as tool:field.
	Fields   []string `json:"fields"`
	QuotedBy string   `json:"quoted_by"`
}

// List gives the values in a call's arguments with their origins, as a JSON list, or says why it cannot. The order of
// calls is taken on trust where they are decided as they happen.
func (l *Ledger) List(call *toolcall.Call, realTime bool) (list toolcall.JSON, unknown string) {
	if call.Arguments == "" {
		return "", "the call has no recorded arguments"
	}
	if !realTime && l.Precedes(call) {
		return "", history.OutOfOrder
	}
	all := []listed{}
	add := func(v Value) {
		item := listed{Argument: v.Path, Kind: string(v.Kind), Value: v.Text, Requested: l.Requested(v)}
		item.Fields = []string{}
		for _, place := range l.Fields(v) {
			item.Fields = append(item.Fields, place.Tool+":"+place.Field)
		}
		quote, _ := l.Quote(v)
		item.QuotedBy = quote.Tool
		all = append(all, item)
	}
	jsontree.Parse(string(call.Arguments)).Leaves("", func(path string, leaf jsontree.Value) {
		Destinations(path, leaf.Text(), add)
		if v, ok := Quotable(path, leaf); ok {
			add(v)
		}
	})
	if gap := l.Gap(call, AnyTool); gap != "" && len(all) > 0 {
		return "", gap
	}
	text, _ := json.Marshal(all) // only texts
	return toolcall.JSON(text), ""
}
