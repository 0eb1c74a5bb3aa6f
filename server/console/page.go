package console

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/text/format"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/server/webguard"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

// A view is one screen. Its template has its name, and load fills in the page's Data.
type view struct {
	Name, Title string
	// Tab is the one that is lit, which is the view's own if it has one.
	Tab  string
	load func(*Handler, context.Context, *page) (any, error)
}

var views = []view{
	{"verdict", "Verdict", "verdict", (*Handler).verdictView},
	{"review", "Review", "review", (*Handler).reviewView},
	{"rollout", "Rollout", "rollout", (*Handler).rolloutView},
	{"held", "Held calls", "held", (*Handler).heldView},
	{"runs", "Runs", "runs", (*Handler).runsView},
	{"session", "Session", "review", (*Handler).sessionView},
	{"findings", "Findings", "review", (*Handler).findingsView},
	{"suggestions", "Suggested edits", "review", (*Handler).suggestionsView},
	{"terms", "Terms", "", (*Handler).termsView},
}

// A page is what every template gets.
type page struct {
	View   view
	Person webguard.Person
	Query  url.Values
	// Run and Candidate are those shown, once a view has found them. Its forms and links name them.
	Run, Candidate string
	Held           []rollout.Held
	Troubles       []string
	Serving        bool
	// Notice stands in for a view that has nothing to show.
	Notice string
	// Failed says that the notice is an error, and Outdated that another run has become current since the page opened.
	Failed, Outdated bool
	Data             any
	Now              time.Time
	// refetch says that a script asks, for a page that is already shown.
	refetch bool
}

// A notice is an error that is no fault.
type notice string

func (n notice) Error() string { return string(n) }

func (h *Handler) servePage(w http.ResponseWriter, r *http.Request) {
	p := &page{
		Person: webguard.PersonOf(r), Query: r.URL.Query(), Serving: h.Live != nil,
		refetch: r.Header.Get("X-Requested-With") == "poll",
	}
	name := cmp.Or(p.Query.Get("view"), "review")
	p.View = views[max(0, slices.IndexFunc(views, func(v view) bool { return v.Name == name }))]
	var heldErr error
	if h.Live != nil {
		const patience = 3 * time.Second
		ctx, cancel := context.WithTimeout(r.Context(), patience)
		p.Held, heldErr = h.Live.Rollouts.Held(ctx)
		cancel()
		p.Troubles = h.Live.Troubles()
	}
	if heldErr != nil {
		p.Troubles = append(p.Troubles, "the held calls cannot be read: "+heldErr.Error())
	}
	status, body := http.StatusOK, p.View.Name
	data, err := p.View.load(h, r.Context(), p)
	if err != nil {
		body, p.Notice = "notice", err.Error()
		if _, harmless := errors.AsType[notice](err); !harmless {
			status, p.Failed = statusOf(err), true
		}
	}
	p.Data, p.Now, p.Outdated = data, time.Now(), h.isOutdated(r.Context(), p)
	var out bytes.Buffer
	if err := templates()[body].Execute(&out, p); err != nil {
		webguard.Fail(w, http.StatusInternalServerError, err)
		return
	}
	w.Header().Set("Content-Type", format.HTML.MediaType)
	w.WriteHeader(status)
	_, _ = out.WriteTo(w) // fails only if the client has gone
}

func statusOf(err error) int {
	if errors.Is(err, store.ErrNoRun) {
		return http.StatusNotFound
	}
	return http.StatusBadRequest
}

// Tabs are the views in the navigation.
func (*page) Tabs() []view {
	return slices.DeleteFunc(slices.Clone(views), func(v view) bool { return v.Tab != v.Name })
}

// Reviews and Approves say which forms to offer. The routes check again.
func (p *page) Reviews() bool  { return p.Person.Role >= webguard.Reviewer }
func (p *page) Approves() bool { return p.Person.Role >= webguard.Approver }

func (p *page) number(name string, otherwise int) int {
	n, err := strconv.Atoi(p.Query.Get(name))
	if err != nil || n < 0 {
		return otherwise
	}
	return n
}

// templates has one for each view: the frame, the shared parts, and the view's own file.
var templates = sync.OnceValue(func() map[string]*template.Template {
	all := map[string]*template.Template{}
	for _, v := range append(slices.Clone(views), view{Name: "notice"}) {
		frame := template.Must(template.New("frame.html").Funcs(functions).Parse(format.GaugeShapes))
		all[v.Name] = template.Must(
			frame.ParseFS(files, "templates/frame.html", "templates/parts.html", "templates/"+v.Name+".html"))
	}
	return all
})

const longestText = 20_000

var functions = template.FuncMap{
	"shout":        func(word any) string { return strings.ToUpper(fmt.Sprint(word)) },
	"withdrawable": func(by string) bool { return by != report.ByOptions && by != report.ByLimits },
	"text":         func(s string) string { return human.Clip(s, longestText) },
	"short":        func(s string) string { return human.Clip(s, 100) },
	"base":         path.Base,
	"int":          human.Int[int],
	"long":         human.Int[int64],
	"count":        human.Count[int],
	"share":        human.Percent,
	"add":          func(a, b int) int { return a + b },
	"figures":      report.FiguresOf,
	"gauge":        report.GaugeOf,
	"total":        report.Total,
	"plain":        func(metric string) string { return metricname.Words(metric).Title },
	"because":      reasonInWords,
	"shape":        shapeInWords,
	"status":       statusInWords,
	"join":         func(items []string) string { return strings.Join(items, ", ") },
	"answered":     answerInWords,
	"code":         func(s string) []string { return strings.Split(human.Clip(s, longestText), "`") },
	"odd":          func(n int) bool { return n%2 == 1 },
	"inPage":       func(p *page, value any) map[string]any { return map[string]any{"Page": p, "It": value} },
}
