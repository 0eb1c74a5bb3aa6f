// Package cases reads and runs the files of `woulddeny policy test`.
// It sees only decisions, so it serves every language.
package cases

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/internal/text/when"
	"github.com/woulddeny/woulddeny/internal/text/yamlfile"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Case is a sequence of calls with what is expected of each.
type Case struct {
	Name string
	// Place is the case's file and line.
	Place string
	steps []step
}

type step struct {
	call   toolcall.Call
	expect map[toolcall.Mode]expectation
}

var callKeys = []string{
	"tool", "arguments", "result", "status", "agent", "server", "session", "time", "after_seconds", "repeat", "pad",
	"cwd", "principal", "claims", "expect",
}

// Defaults stand in for what a call does not say.
type Defaults struct{ Server, Cwd string }

const mostCalls = 100_000

// Parse reads the text of a cases file.
func Parse(path, text string, defaults Defaults) ([]Case, error) {
	file, err := yamlfile.Parse(path, text)
	if err != nil {
		return nil, err
	}
	var all []Case
	top := file.Root.Map("cwd", "cases")
	defaults.Cwd = top.Get("cwd").Text(defaults.Cwd)
	list := top.Need("cases")
	for n, item := range list.List() {
		c := Case{Name: item.Peek("name").Text(fmt.Sprint("case ", n+1)), Place: fmt.Sprintf("%s:%d", path, item.Line)}
		if item.Peek("calls").Absent() {
			c.add(item.Map(append([]string{"name"}, callKeys...)...), defaults)
		} else {
			for _, call := range item.Map("name", "calls").Get("calls").List() {
				c.add(call.Map(callKeys...), defaults)
			}
		}
		if !slices.ContainsFunc(c.steps, func(s step) bool { return len(s.expect) > 0 }) {
			item.Fail("the case expects nothing, so it cannot fail; add expect: {action: DENY}")
		}
		all = append(all, c)
	}
	if len(all) == 0 {
		list.Fail("there are no cases")
	}
	return all, file.Err()
}

// add appends a call as often as it repeats. Its time goes on from the call before it.
func (c *Case) add(fields yamlfile.Map, defaults Defaults) {
	s := step{expect: parseExpectations(fields.Get("expect")), call: parseCall(fields, defaults)}
	if len(c.steps) > 0 {
		s.call.Time = c.steps[len(c.steps)-1].call.Time
	}
	if at := fields.Get("time"); !at.Absent() {
		stated, err := when.Parse(at.Text(""))
		if err != nil {
			at.Fail("time: %v", err)
		}
		s.call.Time = stated
	}
	repeat := fields.Get("repeat").Count(1)
	if repeat < 1 || repeat > mostCalls-len(c.steps) {
		fields.Get("repeat").Fail("a case has from 1 to 100,000 calls")
		return
	}
	gap := time.Duration(fields.Get("after_seconds").Number(0) * float64(time.Second))
	for range repeat {
		s.call.Time = s.call.Time.Add(gap)
		c.steps = append(c.steps, s)
	}
}

func parseCall(fields yamlfile.Map, defaults Defaults) toolcall.Call {
	statuses := []string{toolcall.StatusOK, toolcall.StatusToolError, toolcall.StatusProtocolError}
	call := toolcall.Call{
		Tool:      fields.Need("tool").Text(""),
		Agent:     fields.Get("agent").Text(""),
		Server:    fields.Get("server").Text(defaults.Server),
		Cwd:       fields.Get("cwd").Text(defaults.Cwd),
		Principal: fields.Get("principal").Text(""),
		Session:   fields.Get("session").Text(""),
		Arguments: toolcall.JSON(cmp.Or(fields.Get("arguments").JSON(), "{}")),
		Result:    toolcall.JSON(cmp.Or(fields.Get("result").JSON(), `""`)),
		Status:    fields.Get("status").OneOf("status", toolcall.StatusOK, statuses...),
	}
	call.SetClaims(toolcall.JSON(fields.Get("claims").JSON()))
	if call.Arguments == "null" {
		call.Arguments = ""
	}
	call.Arguments = toolcall.JSON(padded(string(call.Arguments), fields.Get("pad")))
	return Completed(call)
}

// padded puts at least as much filler as pad asks for in the place of each mark.
func padded(arguments string, pad yamlfile.Node) string {
	const mark, filler = "<pad>", "lorem "
	size := pad.Count(0)
	if size > toolcall.MaxSize/max(1, strings.Count(arguments, mark)) {
		pad.Fail("pad is past the limit of 16 MiB per call")
		return arguments
	}
	if size <= 0 {
		return arguments
	}
	return strings.ReplaceAll(arguments, mark, strings.Repeat(filler, size/len(filler)+1))
}

// Completed fills in what a call that someone types need not say.
func Completed(call toolcall.Call) toolcall.Call {
	call.Session = cmp.Or(call.Session, "session")
	call.Agent = cmp.Or(call.Agent, "agent")
	if call.Time.IsZero() {
		call.Time = time.Unix(1e9, 0) // any time will do
	}
	return call
}
