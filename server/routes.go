package server

import (
	"errors"
	"net/http"

	"github.com/woulddeny/woulddeny/capture/formats/traces"
	"github.com/woulddeny/woulddeny/capture/receiver"
	"github.com/woulddeny/woulddeny/enforce/authzen"
	"github.com/woulddeny/woulddeny/enforce/hooks"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/compression"
	"github.com/woulddeny/woulddeny/replay/live"
	"github.com/woulddeny/woulddeny/server/console"
	"github.com/woulddeny/woulddeny/server/webguard"
	"github.com/woulddeny/woulddeny/thresholds"
)

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	forSenders := func(pattern string, handler http.HandlerFunc) { mux.Handle(pattern, s.Guard.Sender(handler)) }
	forReaders := func(pattern string, handler http.HandlerFunc) { mux.Handle(pattern, s.Guard.Reader(handler)) }
	forGates := func(pattern string, handler http.HandlerFunc) { mux.Handle(pattern, s.Guard.Gate(handler)) }

	mux.HandleFunc("GET /healthz", s.getHealth)
	mux.HandleFunc("GET /readyz", getReadiness)

	forSenders("POST /v1/calls", answering(s.withBody(s.postCalls("calls"))))
	forSenders("POST /v1/opa/logs", answering(s.withBody(s.postCalls("opa"))))
	forSenders("POST /v1/outcomes", answering(s.withBody(s.postOutcomes)))
	forSenders("POST /v1/traces", s.postTraces)
	forSenders("POST /opentelemetry.proto.collector.trace.v1.TraceService/",
		receiver.NewOTLP(s.live).GRPC(maxBody).ServeHTTP)

	gateways := authzen.Point{Desk: s.desk}
	mux.Handle("POST "+evaluationPath, s.Guard.Asker(s.evaluating(gateways.Evaluation)))
	mux.Handle("POST "+evaluationsPath, s.Guard.Asker(s.evaluating(gateways.Evaluations)))
	mux.Handle("GET /.well-known/authzen-configuration", s.Guard.Anyone(http.HandlerFunc(getAuthZENConfiguration)))
	for _, agent := range hooks.Agents {
		mux.Handle("POST /v1/hooks/"+agent.Name, s.withEnforcement(agent, s.Guard.Asker(answering(s.postHook(agent)))))
	}

	mux.Handle("GET /metrics", s.Guard.Scraper(s.prometheus()))
	forReaders("GET /v1/verdict", s.getVerdict)
	forReaders("GET /v1/report", answering(s.getReport))
	forReaders("GET /v1/runs", answering(s.getRuns))
	forReaders("GET /v1/runs/{run}", answering(s.getReport))
	forReaders("GET /v1/held", answering(s.getHeld))
	mux.Handle("POST /v1/held/{id}/approve", s.Guard.For(webguard.Approver, s.decideHeld(true)))
	mux.Handle("POST /v1/held/{id}/refuse", s.Guard.For(webguard.Approver, s.decideHeld(false)))
	mux.Handle("POST /v1/rollouts/{name}/end", s.Guard.For(webguard.Approver, http.HandlerFunc(s.endRollout)))

	forGates("/v1/gates/argo", s.argo)
	forGates("/v1/gates/flagger/confirm-promotion", s.flagger(thresholds.Go))
	forGates("/v1/gates/flagger/rollback", s.flagger(thresholds.NoGo))

	review := &console.Handler{Folder: s.folder, Source: "review page of serve", Live: &console.Live{
		Result:      s.current,
		ResultFor:   s.currentFor,
		Candidates:  s.candidates,
		Judges:      s.live.Judges(),
		Troubles:    s.live.Troubles,
		Rollouts:    s.rollouts,
		ApprovalAge: s.ApprovalAge,
		History:     &s.history,
	}}
	review.Mount(mux, s.Guard)
	return mux
}

// getHealth needs no token, so it says only whether all is well. /v1/verdict says what is not.
func (s *server) getHealth(w http.ResponseWriter, _ *http.Request) {
	if len(s.live.Troubles()) > 0 {
		webguard.JSON(w, http.StatusServiceUnavailable, map[string]string{"status": "degraded"})
		return
	}
	webguard.JSON(w, http.StatusOK, map[string]string{"status": "ok"})
}

// getReadiness is for probes. A degraded server must stay within reach, since its answers say what is wrong.
func getReadiness(w http.ResponseWriter, _ *http.Request) {
	webguard.JSON(w, http.StatusOK, map[string]string{"status": "ready"})
}

var errBadRequest = errors.New("bad request")

// answering turns a handler's error into an answer with the status that fits it.
func answering(handle func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := handle(w, r); err != nil {
			webguard.Fail(w, prepareFailure(w, err), err)
		}
	}
}

// prepareFailure sets the headers that go with an error, and returns its status.
func prepareFailure(w http.ResponseWriter, err error) int {
	status := statusOf(err)
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	return status
}

func statusOf(err error) int {
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case errors.Is(err, store.ErrNoRun):
		return http.StatusNotFound
	case tooLarge:
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, compression.ErrUnknown):
		return http.StatusUnsupportedMediaType
	case errors.Is(err, errBadRequest), errors.Is(err, traces.ErrMalformed):
		return http.StatusBadRequest
	case errors.Is(err, live.ErrRetry), errors.Is(err, live.ErrStillCounting):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}
