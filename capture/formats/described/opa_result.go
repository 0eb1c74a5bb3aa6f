package described

import (
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/toolcall"
)

// opaAction is what a logged result tells the gateway to do, or Unknown. It reads the JSON as the Rego engine reads
// the value of its replay.
func opaAction(query toolcall.Query) toolcall.Action {
	rule := query.Path[strings.LastIndexByte(query.Path, '/')+1:]
	hidesAnswer := func(pointer string) bool {
		inside, isOfResult := strings.CutPrefix(pointer+"/", "/result/")
		key, _, _ := strings.Cut(inside, "/")
		return isOfResult && (key == "" || toolcall.IsAnswerKey(key))
	}
	if rule == "" || slices.ContainsFunc(slices.Concat(query.Erased, query.Masked), hidesAnswer) {
		return toolcall.Unknown
	}
	return toolcall.MeaningOfAnswer(toolcall.MeaningOfName(rule), query.Result)
}
