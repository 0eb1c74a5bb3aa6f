// Package authzen answers gateways in the form of OpenID's AuthZEN Authorization API 1.0.
//
// Its binding for MCP is a draft. Of that, the default mapping of tools/call is read, and the rest passes.
package authzen

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/enforce/desk"
	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/toolcall"
)

// mostEvaluations is the size of the largest batch.
const mostEvaluations = 1000

// A Decision answers one evaluation.
type Decision struct {
	Decision bool    `json:"decision"`
	Context  Context `json:"context,omitzero"`
}

// Context is what a decision says besides yes or no.
type Context struct {
	Reason string `json:"reason,omitzero"`
	CallID string `json:"call_id,omitzero"`
	// Enforcing says that calls of this agent may be stopped now.
	Enforcing bool `json:"enforcing,omitzero"`
	// Result is what the model may see in place of a result that needs redaction.
	Result json.RawMessage `json:"result,omitempty"`
	Error  *Failure        `json:"error,omitzero"`
}

// A Failure says why one evaluation of a batch could not be read.
type Failure struct {
	Status  int    `json:"status"`
	Message string `json:"message"`
}

// Decisions answer a batch.
type Decisions struct {
	Evaluations []Decision `json:"evaluations"`
}

// A Point is what AuthZEN calls a policy decision point. Its errors are all the caller's.
type Point struct{ Desk *desk.Desk }

// Evaluation answers the body of a request for one decision.
func (p Point) Evaluation(ctx context.Context, body string) (any, error) {
	request, err := parse(body)
	if err != nil {
		return nil, err
	}
	return p.answer(ctx, questionIn(request, question{}))
}

// Evaluations answers a batch, in order. Each evaluation is a call of its own.
func (p Point) Evaluations(ctx context.Context, body string) (any, error) {
	request, err := parse(body)
	if err != nil {
		return nil, err
	}
	defaults, list := questionIn(request, question{}), request.Get("evaluations")
	evaluations := list.Array()
	switch {
	case len(evaluations) == 0:
		return p.answer(ctx, defaults)
	case !list.IsArray() || len(evaluations) > mostEvaluations:
		return nil, fmt.Errorf("evaluations must be a list of at most %d", mostEvaluations)
	}
	endsAt, err := semanticOf(request.Get("options.evaluations_semantic").String())
	if err != nil {
		return nil, err
	}
	var all Decisions
	for _, evaluation := range evaluations {
		decision, err := Decision{}, errors.New("an evaluation must be an object")
		if evaluation.IsObject() {
			decision, err = p.answer(ctx, questionIn(evaluation, defaults))
		}
		if err != nil {
			decision.Context.Error = &Failure{Status: http.StatusBadRequest, Message: err.Error()}
		}
		all.Evaluations = append(all.Evaluations, decision)
		if endsAt(decision.Decision) {
			break
		}
	}
	return all, nil
}

// parse refuses repeated keys, of which the gateway and the tool might each read another.
func parse(body string) (gjson.Result, error) {
	request := gjson.Parse(body)
	if jsontree.Deeper(body, toolcall.MaxDepth) || !utf8.ValidString(body) || !gjson.Valid(body) ||
		!jsontext.Value(body).IsValid(jsontext.AllowInvalidUTF8(true)) || !request.IsObject() {
		return request, fmt.Errorf("the body must be a JSON object with no repeated key, at most %d levels deep",
			toolcall.MaxDepth)
	}
	return request, nil
}

// semanticOf gives the test for the decision that ends a batch.
func semanticOf(name string) (func(permitted bool) bool, error) {
	switch name {
	case "", "execute_all":
		return func(bool) bool { return false }, nil
	case "deny_on_first_deny":
		return func(permitted bool) bool { return !permitted }, nil
	case "permit_on_first_permit":
		return func(permitted bool) bool { return permitted }, nil
	}
	return nil, errors.New("evaluations_semantic must be execute_all, deny_on_first_deny or permit_on_first_permit")
}

func (p Point) answer(ctx context.Context, q question) (Decision, error) {
	if err := q.check(); err != nil {
		return Decision{}, err
	}
	if dropped := q.context.Get("dropped").Int(); dropped > 0 {
		p.Desk.Lose(int(min(dropped, math.MaxInt32)), "a caller could not ask about some calls")
	}
	switch {
	case q.runsNoTool():
		return Decision{Decision: true}, nil
	case q.name() == resultAction:
		return p.end(q)
	}
	call := q.call()
	willEnd := q.context.Get("will_report").Bool() && call.Session != ""
	answer := p.Desk.Decide(ctx, desk.Question{Call: call, Asking: desk.Approvers, WillEnd: willEnd})
	return Decision{
		Decision: answer.Action == toolcall.Allow,
		Context:  Context{Reason: answer.Reason, CallID: answer.CallID, Enforcing: p.Desk.Enforcing(call.Agent)},
	}, nil
}

func (p Point) end(q question) (Decision, error) {
	ending, err := q.ending()
	if err != nil {
		return Decision{}, err
	}
	redacted, whyWithheld := p.Desk.EndAndRedact(ending)
	return Decision{
		Decision: whyWithheld == "" && redacted == "",
		Context: Context{
			Reason: whyWithheld, Result: json.RawMessage(redacted), Enforcing: p.Desk.Enforcing(ending.Agent),
		},
	}, nil
}
