package protection

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// claimSurvey finds the claims that rules read and no call has. A recorder may keep only some of a token's claims,
// and a rule on another would then never hold.
type claimSurvey struct {
	// awaited are the names that no call has had yet.
	awaited []string
	// recorded says that some call has claims. Without any, the engines themselves answer UNKNOWN.
	recorded bool
}

// note reports whether the call has shown something new.
func (c *claimSurvey) note(call *toolcall.Call) bool {
	if len(c.awaited) == 0 {
		return false
	}
	claims := string(call.Claims())
	if claims == "" {
		return false
	}
	before, first := len(c.awaited), !c.recorded
	c.recorded = true
	c.awaited = slices.DeleteFunc(c.awaited, func(name string) bool {
		steps := strings.Split(name, ".")
		for i, step := range steps {
			steps[i] = gjson.Escape(step)
		}
		return gjson.Get(claims, gjson.Escape(name)).Exists() || gjson.Get(claims, strings.Join(steps, ".")).Exists()
	})
	return first || len(c.awaited) < before
}

func (c *claimSurvey) doubts(rules []engine.Rule) (all []run.Doubt) {
	const remedy = "record each of these claims with the calls"
	isSeen := func(name string) bool { return !slices.Contains(c.awaited, name) }
	for _, rule := range rules {
		for _, names := range rule.Claims {
			if !c.recorded || slices.ContainsFunc(names, isSeen) {
				continue
			}
			claim := strings.Join(names, " or ")
			text := fmt.Sprintf("%s (%s:%d) reads the claim %s, which no call has",
				rule.ID, rule.File, rule.Line, claim)
			id := run.FindingID("m", remedy, rule.Text, claim)
			all = append(all, run.Doubt{ID: id, Doubt: engine.Doubt{Text: text, Remedy: remedy}})
		}
	}
	return all
}
