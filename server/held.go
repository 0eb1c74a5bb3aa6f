package server

import (
	"context"
	"net/http"
	"time"

	"github.com/woulddeny/woulddeny/server/webguard"
)

func (s *server) getHeld(w http.ResponseWriter, r *http.Request) error {
	held, err := s.rollouts.Held(r.Context())
	if err != nil {
		return err
	}
	webguard.JSON(w, http.StatusOK, held)
	return nil
}

func (s *server) decideHeld(approve bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := s.rollouts.Decide(r.Context(), r.PathValue("id"), approve, authorOf(r)); err != nil {
			webguard.Fail(w, http.StatusConflict, err)
			return
		}
		webguard.JSON(w, http.StatusOK, map[string]bool{"approved": approve})
	}
}

// forgetInterval is how often the calls that are no longer held are cleared away.
const forgetInterval = 5 * time.Second

func (s *server) forgetHeld(ctx context.Context) error {
	return s.rollouts.ForgetEnded(ctx, !s.Live.Plan.WithoutPayloads)
}
