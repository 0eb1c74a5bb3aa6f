// Package console serves the web pages of `review` and `serve`: Verdict, Review, Rollout, Held calls and Runs.
//
// Pages are rendered here, from the address alone. The scripts only fetch the page again, send its forms and handle
// keys. Every form says what its page showed, and an action is refused if that is no longer so.
package console

import (
	"context"
	"embed"
	"io"
	"net/http"
	"time"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/labels"
	"github.com/woulddeny/woulddeny/evaluate/render"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/text/format"
	"github.com/woulddeny/woulddeny/server/webguard"
)

//go:embed static templates
var files embed.FS

// Handler serves the console.
type Handler struct {
	Folder *evaluate.Folder
	// Run is shown when the address names none. If it is empty, that is the live run or else the latest.
	Run string
	// Source is written on a label if nobody has signed in.
	Source string
	// Live is nil except in serve.
	Live *Live

	reviews reviews
}

// Live is what only serve has.
type Live struct {
	// Result is the live verdict as it stands now, or nil. Judges is false if serve has no candidate.
	Result func(context.Context) *report.Result
	Judges bool
	// ResultFor is the same on some agents' calls. Candidates are the policies that a rollout can be started with.
	ResultFor  func(context.Context, run.Scope) *report.Result
	Candidates func() []*run.Subject
	Troubles   func() []string
	Rollouts   *rollout.Store
	History    *History
	// ApprovalAge is how long a GO allows a promotion.
	ApprovalAge time.Duration
}

// Mount adds the routes under /review/, and those for signing in.
func (h *Handler) Mount(mux *http.ServeMux, guard webguard.Guard) {
	handle := func(pattern string, role webguard.Role, handler http.Handler) {
		mux.Handle(pattern, guard.For(role, ownContentOnly(handler)))
	}
	guard.MountSignIn(mux)
	handle("GET /{$}", webguard.Viewer, http.RedirectHandler("/review/?view=verdict", http.StatusFound))
	handle("GET /review/{$}", webguard.Viewer, http.HandlerFunc(h.servePage))
	handle("GET /review/static/", webguard.Viewer, http.StripPrefix("/review", http.FileServerFS(files)))
	handle("GET /review/style.css", webguard.Viewer, http.HandlerFunc(serveStyle))
	handle("GET /review/labels.csv", webguard.Viewer, http.HandlerFunc(h.serveLabels))
	mux.Handle("GET /review/report", guard.Reader(http.HandlerFunc(h.serveReport)))
	for name, a := range actions {
		handle("POST /review/do/"+name, a.role, h.acting(a.do))
	}
}

func ownContentOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'")
		next.ServeHTTP(w, r)
	})
}

func serveStyle(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/css")
	_, _ = io.WriteString(w, format.Style)
}

func (h *Handler) serveLabels(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	err := h.Folder.With(r.Context(), func(s *store.Store) error { return labels.Export(w, s) })
	if err != nil {
		panic(http.ErrAbortHandler) // half a file must not look whole
	}
}

// serveReport gives the HTML report, to be saved or printed.
func (h *Handler) serveReport(w http.ResponseWriter, r *http.Request) {
	result, err := h.Folder.Result(r.Context(), r.FormValue("run"), false)
	if err != nil {
		webguard.Fail(w, http.StatusNotFound, err)
		return
	}
	w.Header().Set("Content-Type", format.HTML.MediaType)
	_ = render.Write(w, result, format.HTML.Name, render.Options{})
}
