package contract

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/contract/internal/mirror"
	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/labels"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpclient"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/mcpcall"
)

// Server is a Streamable HTTP endpoint, with the headers for each request to it, or a command that speaks stdio.
type Server struct {
	URL     string
	Header  http.Header
	Command []string
}

// Validate finds mistakes in how the server is named. No error repeats the URL, which may hold a credential.
func (s Server) Validate() error { return s.target().Check() }

func (s Server) target() mcpclient.Target {
	return mcpclient.Target{URL: s.URL, Header: s.Header, Command: s.Command}
}

// Handles says where a server's conversation handles travel.
type Handles struct {
	// Tool takes a handle in Argument. A result returns one in _meta under MetaKey.
	Tool, Argument, MetaKey string
	// Refusal starts the tool error for a handle that is not known.
	Refusal string
}

// MirrorOptions say which calls go where, and how the answers are judged. Start from [DefaultMirrorOptions].
type MirrorOptions struct {
	// Tools has patterns for the only tools that may be called.
	Tools []string
	// Traffic is the recorded calls. If it is nil, they are the data folder's stored traffic.
	Traffic *capture.Traffic
	// Labels keep the calls that they call harmful from being sent.
	Labels  []labels.Entry
	Handles Handles

	// New gets each call once. Old gets it twice, to tell noise from change; without it, the recording is compared.
	New Server
	Old *Server
	// Rate is the most calls a second to each server, and Concurrency the most sessions at a time.
	Rate        float64
	Concurrency int
	// Timeout is for one call, or for connecting.
	Timeout time.Duration

	// Thresholds judge the comparison. If they are nil, the mirror preset does.
	Thresholds *thresholds.Thresholds
	// Accept has patterns for the tools that are meant to answer differently.
	Accept []string
	// Command is what the report gives as the way to repeat the run.
	Command string
}

// DefaultMirrorOptions has the pace of `woulddeny mirror` and AG2's handles. It names no tool and no server.
func DefaultMirrorOptions() MirrorOptions {
	return MirrorOptions{Handles: Handles(mcpcall.AG2), Rate: 10, Concurrency: 4, Timeout: 30 * time.Second}
}

// Validate finds a rate, concurrency or timeout that makes no sense. Servers are not needed until calls are sent.
func (o MirrorOptions) Validate() error { return o.sending().Check() }

func (o MirrorOptions) sending() mirror.Options {
	sending := mirror.Options{New: o.New.target(), Rate: o.Rate, Concurrency: o.Concurrency, Timeout: o.Timeout}
	if o.Old != nil {
		sending.Old = new(o.Old.target())
	}
	return sending
}

// A Mirror is the recorded calls that may be sent again. Only [Mirror.Run] calls a tool.
type Mirror struct {
	options  MirrorOptions
	plan     *mirror.Plan
	warnings []string
}

// PlanMirror chooses the calls to send, and fails if there are none. It stores nothing and reaches no server.
//
// A call that the folder knows as stopped or harmful is left out, also if it comes from a file. The folder may
// be nil if there is none yet; it is not used after PlanMirror returns.
func PlanMirror(ctx context.Context, folder *evaluate.Folder, o MirrorOptions) (*Mirror, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	harm := labels.NewHarm(o.Labels)
	planner := mirror.NewPlanner(o.Tools, harm, mcpcall.Handles(o.Handles))
	if folder != nil {
		err := folder.With(ctx, func(s *store.Store) error {
			return errors.Join(s.LoadDetectors(), harm.Suspects(s, planner.Heed))
		})
		if err != nil {
			return nil, err
		}
	}
	m := &Mirror{options: o}
	var err error
	if o.Traffic != nil {
		err = m.readFiles(ctx, planner)
	} else if folder != nil {
		err = folder.With(ctx, func(s *store.Store) error {
			return s.Calls(store.Reading{Selection: store.Traffic}, planner.Add)
		})
	}
	if err != nil {
		return nil, err
	}
	m.plan = planner.Plan()
	if err := m.plan.Check(); err != nil {
		return nil, err
	}
	m.warnings = append(m.warnings, m.plan.Warnings...)
	return m, nil
}

func (m *Mirror) readFiles(ctx context.Context, planner *mirror.Planner) error {
	sources, err := m.options.Traffic.Records(ctx, planner.Add)
	if err != nil {
		return err
	}
	var calls, lost int64
	for _, source := range sources {
		calls += source.Calls
		lost += source.Rejected + source.Dropped
	}
	if calls == 0 {
		return errors.New("no tool calls were found")
	}
	if lost > 0 {
		warning := human.Count(lost, "record") + " of the traffic could not be read, and so not sent"
		m.warnings = append(m.warnings, warning)
	}
	return nil
}

// Sessions lists the calls that will be sent, unmasked. Sessions that share a handle count as one.
func (m *Mirror) Sessions() [][]toolcall.Call {
	sessions := make([][]toolcall.Call, len(m.plan.Sessions))
	for i, steps := range m.plan.Sessions {
		for _, step := range steps {
			sessions[i] = append(sessions[i], step.Call)
		}
	}
	return sessions
}

// Tools counts the calls that will be sent, by tool.
func (m *Mirror) Tools() map[string]int { return m.plan.Tools() }

// OtherTools lists the recorded tools that no pattern names.
func (m *Mirror) OtherTools() []string { return slices.Clone(m.plan.Unnamed) }

// Skipped says in words how many calls to the named tools are never sent, and why. It is empty if all are sent.
func (m *Mirror) Skipped() string { return mirror.Reasons(m.plan.Skipped) }

// Warnings tell of traffic that could not be read, and of labels and patterns that match nothing.
func (m *Mirror) Warnings() []string { return slices.Clone(m.warnings) }

// ReadOnlyHints lists the new server's tools, and whether it says that each changes nothing.
func (m *Mirror) ReadOnlyHints(ctx context.Context) (map[string]bool, error) {
	return mirror.ReadOnlyHints(ctx, m.options.sending())
}

// Run sends the calls, which really run, and stores the comparison in folder as a run apart from the stored traffic.
// It closes every connection before it returns. A failed call is no error; a server that cannot be reached is.
func (m *Mirror) Run(ctx context.Context, folder *evaluate.Folder) (*evaluate.Report, error) {
	if folder == nil {
		return nil, errors.New("a mirror needs a data folder for its results")
	}
	o := m.options
	if o.Thresholds == nil {
		preset, err := thresholds.Load("", thresholds.Defaults{Preset: mirror.Preset})
		if err != nil {
			return nil, err
		}
		o.Thresholds = preset
	}
	results, err := m.plan.Send(ctx, o.sending())
	if err != nil {
		return nil, err
	}
	terms := mirror.Terms{Command: o.Command, Thresholds: o.Thresholds, Accept: o.Accept, Warnings: m.warnings}
	result, err := folder.Compare(ctx, results.Comparison(terms), false)
	if err != nil {
		return nil, err
	}
	return folder.Report(ctx, result.Run)
}
