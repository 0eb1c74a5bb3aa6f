package mirror

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpclient"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Preset names the thresholds that a mirror has unless it is given others.
const Preset = "mirror"

const (
	// mostListed is differences for each tool, and mostNamed is tools in one sentence.
	mostListed   = 8
	mostNamed    = 5
	findingWidth = 200
)

// Terms say how results are judged.
type Terms struct {
	Command    string
	Thresholds *thresholds.Thresholds
	// Accept has patterns for the tools that are meant to answer differently.
	Accept   []string
	Warnings []string
}

// Comparison gives both servers' answers and their differences, for thresholds to judge.
func (r *Results) Comparison(terms Terms) *evaluate.Comparison {
	old := "the recording"
	if r.options.Old != nil {
		old = "the old server"
	}
	notes := r.remarks(glob.NewSet(terms.Accept))
	return &evaluate.Comparison{
		Command:    terms.Command,
		Old:        old,
		New:        "mirror to " + nameOf(r.options.New),
		Thresholds: r.applicable(terms.Thresholds),
		Warnings:   slices.Concat(terms.Warnings, notes.warnings),
		Blockers:   notes.blockers,
		Calls:      r.calls(),
	}
}

// applicable drops the preset's checks on handles where no call sends one. A user's own checks all stand.
func (r *Results) applicable(limits *thresholds.Thresholds) *thresholds.Thresholds {
	fitted := *limits
	fitted.Checks = nil
	for _, check := range limits.Checks {
		if !check.IfRecorded || r.plan.sendsHandles() {
			check.IfRecorded = false // a handle that was sent must show in the answers
			fitted.Checks = append(fitted.Checks, check)
		}
	}
	return &fitted
}

// nameOf leaves out the parts of a target that may hold credentials.
func nameOf(target mcpclient.Target) string {
	if len(target.Command) > 0 {
		return mask.Default().Text(filepath.Base(target.Command[0]))
	}
	address, err := url.Parse(target.URL)
	if err != nil {
		return "a server"
	}
	return address.Host + mask.Default().Text(address.Path)
}

// remarks are what a comparison adds to a report, in every format. A blocker rules out go.
type remarks struct{ warnings, blockers []string }

func (n *remarks) warn(format string, args ...any) {
	n.warnings = append(n.warnings, fmt.Sprintf(format, args...))
}

func (n *remarks) block(format string, args ...any) {
	n.blockers = append(n.blockers, fmt.Sprintf(format, args...))
}

// remarks words the comparison. The accepted tools are meant to answer differently.
func (r *Results) remarks(accepted glob.Set) remarks {
	var notes remarks
	findings, compared := r.compare()
	if changed := notes.listFindings(findings, accepted); changed != nil {
		notes.block("the answers of %s changed; mend the server, or name the tools with --accept",
			human.List(changed, mostNamed))
		if r.options.Old == nil {
			notes.warn("a recording cannot tell noise from change; --old-url or --old-command can")
		}
	}
	if untried := notes.listVoidCalls(r.trials()); untried != nil {
		notes.block("most calls of %s failed on both servers, which shows nothing; check their credentials and data",
			human.List(untried, mostNamed))
	}

	sent := r.sent()
	skipped := maps.Clone(r.plan.Skipped)
	skipped[notIssued] += r.plan.Calls() - sent
	if reasons := Reasons(skipped); reasons != "" {
		notes.warn("not sent: %s", reasons)
	}
	if compared == 0 {
		notes.block("no answer could be compared; " +
			"record each call's status, or name the old server with --old-url or --old-command")
	} else if compared < sent {
		notes.warn("%s had no earlier answer to compare with", human.Count(sent-compared, "call"))
	}
	return notes
}

// listFindings warns of each tool's differences, and returns the tools with a change that is not accepted.
func (n *remarks) listFindings(findings []*finding, accepted glob.Set) (changed []string) {
	masker := mask.Default()
	listed := map[string]int{}
	// Changes come first, so that noise cannot crowd them out.
	changes := slices.DeleteFunc(slices.Clone(findings), func(f *finding) bool { return f.noise })
	noise := slices.DeleteFunc(slices.Clone(findings), func(f *finding) bool { return !f.noise })
	for _, f := range slices.Concat(changes, noise) {
		tool, kind := masker.Name(f.tool), "changed"
		switch {
		case f.noise:
			kind = "noise, as the old server varies in the same way"
		case accepted.Match(f.tool):
			kind = "changed, and accepted"
		case !slices.Contains(changed, tool):
			changed = append(changed, tool)
		}
		listed[tool]++
		if listed[tool] <= mostListed {
			n.warn("%s: %s: %s (%s of %s, such as %s)", tool, kind, human.Clip(masker.Text(f.String()), findingWidth),
				human.Int(f.calls), human.Count(f.compared, "call"), masker.Name(f.example))
		}
	}
	for _, tool := range slices.Sorted(maps.Keys(listed)) {
		if more := listed[tool] - mostListed; more > 0 {
			n.warn("%s: and %s", tool, human.Count(more, "more difference"))
		}
	}
	return changed
}

// listVoidCalls warns of calls that failed on both servers, and returns the tools of which most calls did.
func (n *remarks) listVoidCalls(trials map[string]trial) (untried []string) {
	masker := mask.Default()
	for _, tool := range slices.Sorted(maps.Keys(trials)) {
		t := trials[tool]
		if t.void > 0 {
			n.warn("%s: %s of %s failed on both servers, though not in the recording",
				masker.Name(tool), human.Int(t.void), human.Count(t.calls, "call"))
		}
		if 2*t.void > t.calls {
			untried = append(untried, masker.Name(tool))
		}
	}
	return untried
}

func (r *Results) sent() (n int) {
	for _, session := range r.sessions {
		for _, e := range session {
			if e.answers[onNew] != nil {
				n++
			}
		}
	}
	return n
}

// Reasons words the counts of skipped calls. It is empty if there are none.
func Reasons(skipped map[string]int) string {
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(skipped)) {
		if skipped[reason] > 0 {
			parts = append(parts, fmt.Sprintf("%s (%s)", human.Count(skipped[reason], "call"), reason))
		}
	}
	return strings.Join(parts, ", ")
}

// calls gives the new server's answers as the canary, each followed by its control.
func (r *Results) calls() (all []toolcall.Call) {
	for n, session := range r.sessions {
		name := cmp.Or(session[0].Session, fmt.Sprint("mirror-", n+1))
		for _, e := range session {
			if fresh := e.answers[onNew]; fresh != nil {
				all = append(all, e.answeredBy(fresh, name, "new", toolcall.Canary))
			}
			if before := r.before(e); before != nil {
				all = append(all, e.answeredBy(before, name, "old", toolcall.Control))
			}
		}
	}
	return all
}

// answeredBy is the recorded call with one server's answer. Both sides have the time of the new server's.
func (e exchange) answeredBy(got *answer, session, server, cohort string) toolcall.Call {
	return toolcall.Call{
		ID: e.ID, Time: e.answers[onNew].Time, Session: session, Agent: e.Agent, Server: server,
		Tool: e.Tool, Arguments: e.Arguments,
		Result: got.Result, Status: got.Status, DurationMS: got.DurationMS, Protocol: got.Protocol,
		Live: &toolcall.Live{Cohort: cohort},
	}
}
