package server

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/server/webguard"
)

// authorOf is whoever takes a step through the API.
func authorOf(r *http.Request) rollout.Author {
	person := webguard.PersonOf(r)
	return rollout.Author{Who: cmp.Or(strings.TrimSpace(person.Name), "serve's API"), Verified: person.Verified}
}

// endRollout never forces, as the console does not.
func (s *server) endRollout(w http.ResponseWriter, r *http.Request) {
	by := authorOf(r)
	by.Why = strings.TrimSpace(r.URL.Query().Get("why"))
	if by.Why == "" {
		webguard.Fail(w, http.StatusBadRequest, errors.New("give a reason as ?why="))
		return
	}
	state, err := rollout.Operator{Author: by}.End(r.Context(), s.rollouts, r.PathValue("name"))
	if err != nil {
		webguard.Fail(w, http.StatusConflict, err)
		return
	}
	webguard.JSON(w, http.StatusOK, state.Last)
}
