package server

import (
	"context"
	"fmt"
	"mime"
	"net/http"

	"github.com/woulddeny/woulddeny/server/webguard"
)

// The routes of OpenID AuthZEN.
const (
	evaluationPath  = "/access/v1/evaluation"
	evaluationsPath = "/access/v1/evaluations"
)

// evaluating serves one of those routes. A call that is held for a person keeps its request open.
func (s *server) evaluating(answer func(context.Context, string) (any, error)) http.HandlerFunc {
	return answering(func(w http.ResponseWriter, r *http.Request) error {
		if id := r.Header.Get("X-Request-ID"); id != "" {
			w.Header().Set("X-Request-ID", id)
		}
		if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != "application/json" {
			return fmt.Errorf("%w: the Content-Type must be application/json", errBadRequest)
		}
		var body string
		read := s.withBody(func(_ http.ResponseWriter, _ *http.Request, whole []byte) error {
			body = string(whole)
			return nil
		})
		if err := read(w, r); err != nil {
			return err
		}
		decision, err := answer(r.Context(), body)
		if err != nil {
			return fmt.Errorf("%w: %w", errBadRequest, err)
		}
		webguard.JSON(w, http.StatusOK, decision)
		return nil
	})
}

// getAuthZENConfiguration is the metadata by which a gateway finds the routes.
func getAuthZENConfiguration(w http.ResponseWriter, r *http.Request) {
	origin := webguard.OriginOf(r)
	webguard.JSON(w, http.StatusOK, map[string]string{
		"policy_decision_point":       origin,
		"access_evaluation_endpoint":  origin + evaluationPath,
		"access_evaluations_endpoint": origin + evaluationsPath,
	})
}
