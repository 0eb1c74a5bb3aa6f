package live

import (
	"context"
	"errors"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/run"
)

// Under --keep-payloads=false, a late record may still have a call decided again. Its payloads are therefore held
// outside the database for one to two payloadAges, or until newer ones have filled heldPayloadBytes twice.
const (
	payloadAge       = 10 * time.Minute
	heldPayloadBytes = 256 << 20
	// briefTraceMemory takes the place of traceMemory, since spans hold payloads too.
	briefTraceMemory = time.Minute
)

func (s *Service) dropsPayloads() bool { return s.options.Plan.WithoutPayloads }

func (s *Service) agePayloads(context.Context) error {
	s.folder.AgePayloads()
	return nil
}

// refuseKeptHistory fails for a run whose workers would save payloads on the stream, as part of their state.
func refuseKeptHistory(r *run.Run) error {
	if r.WithoutPayloads && r.Needs().History {
		return errors.New("a policy reads a session's earlier calls, which serve would have to keep; " +
			"leave out --keep-payloads=false, or judge that policy with `woulddeny check`")
	}
	return nil
}
