package server

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/woulddeny/woulddeny/enforce/hooks"
	"github.com/woulddeny/woulddeny/replay/live"
)

// smallEvent is the size up to which a hook event needs no share of the room for requests. Most are that small, and
// are then answered even while senders have taken it all.
const smallEvent = 64 << 10

func (s *server) hookOf(agent *hooks.Agent, r *http.Request) hooks.Hook {
	return hooks.Hook{Agent: agent, Desk: s.desk, Team: r.URL.Query().Get("agent")}
}

// withEnforcement says what is enforced on every answer. That includes the refusal of a token, or a laptop whose
// token was never right would let every call run.
func (s *server) withEnforcement(agent *hooks.Agent, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(hooks.EnforcementHeader, string(s.desk.Enforcement(s.hookOf(agent, r).RecordedAs())))
		next.ServeHTTP(w, r)
	})
}

// postHook answers a coding agent's hook event, or takes those that `woulddeny hook` has spooled.
func (s *server) postHook(agent *hooks.Agent) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		hook := s.hookOf(agent, r)
		if clock := r.Header.Get(hooks.ClockHeader); clock != "" {
			return s.postBacklog(w, r, hook, clock)
		}
		id := r.Header.Get(hooks.IDHeader)
		var event string
		err := s.withEvent(w, r, func(w http.ResponseWriter, r *http.Request, body []byte) error {
			event = string(body)
			answer, err := hook.Answer(r.Context(), event, id)
			if err != nil {
				return fmt.Errorf("%w: %w", errBadRequest, err)
			}
			answerHook(w, answer)
			return nil
		})
		willSpool := id != "" && errors.Is(err, live.ErrRetry)
		if err == nil || willSpool {
			return err
		}
		if r.ContentLength > maxBody { // its start tells what kind of answer the agent takes
			r.Body, r.ContentLength = io.NopCloser(io.LimitReader(r.Body, smallEvent)), smallEvent
			start, _ := readBody(w, r, nil) // whatever arrived will do
			event = string(start)
		}
		// An agent runs the call after any status but success.
		if denial, denied := hook.Unreadable(event, err); denied {
			answerHook(w, denial)
			return nil
		}
		return err
	}
}

func (s *server) withEvent(
	w http.ResponseWriter, r *http.Request, handle func(http.ResponseWriter, *http.Request, []byte) error,
) error {
	if r.ContentLength < 0 || r.ContentLength > smallEvent || r.Header.Get("Content-Encoding") != "" {
		return s.withBody(handle)(w, r)
	}
	body, err := readBody(w, r, nil)
	if err != nil {
		return fmt.Errorf("%w: %w", errBadRequest, err)
	}
	return handle(w, r, body)
}

func (s *server) postBacklog(w http.ResponseWriter, r *http.Request, hook hooks.Hook, clock string) error {
	theirs, err := time.Parse(time.RFC3339Nano, clock)
	if err != nil {
		return fmt.Errorf("%w: %s must be a time in RFC 3339", errBadRequest, hooks.ClockHeader)
	}
	behind := time.Since(theirs)
	return s.withBody(func(w http.ResponseWriter, r *http.Request, body []byte) error {
		if err := hook.Backlog(r.Context(), string(body), behind); err != nil {
			return fmt.Errorf("%w: %w", live.ErrRetry, err)
		}
		answerHook(w, hooks.Nothing)
		return nil
	})(w, r)
}

func answerHook(w http.ResponseWriter, answer string) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, answer) // fails only if the hook has gone
}
