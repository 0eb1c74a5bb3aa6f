//go:build interop

package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

// A desk is a signed-in reviewer's browser, and the console behind a reverse proxy that can be slow or broken.
type desk struct {
	*tab
	server *served
	// check is the arguments that make the run, and run its id.
	check      []string
	run, front string
	// saves holds up the page's forms while it is locked.
	saves  *sync.RWMutex
	broken *atomic.Bool
}

// Each of the two tools has at least this many calls, which is more than two pages.
const leastOfEach = 45

// codingTraffic is a few real transcripts if there is a corpus, and otherwise synthetic calls.
func codingTraffic(t *testing.T) (files []string) {
	corpus := os.Getenv("WOULDDENY_CORPUS")
	if corpus == "" {
		var lines strings.Builder
		for n := range 3 * leastOfEach {
			const call = `{"id":"c%d","session":"s%d","cwd":"/srv/shop","tool":%q,` +
				`"arguments":{%q:"%s/part%[1]d"}}` + "\n"
			kind := [][3]string{
				{"Read", "file_path", "/srv/shop/a/folder/that/lies/deep/in/the/project"},
				{"Bash", "command", "make test lint docs"}, {"Bash", "command", "git add the src and docs"},
			}[n%3]
			fmt.Fprintf(&lines, call, n, n%12, kind[0], kind[1], kind[2])
		}
		return []string{testkit.File(t, "synthetic.jsonl", lines.String())}
	}
	all, err := filepath.Glob(filepath.Join(corpus, "transcripts", "claude", "*", "*.jsonl"))
	testkit.OK(t, err)
	const largest, enough = 400_000, 3 * leastOfEach / 2
	reads, commands := 0, 0
	for _, path := range all {
		if info, err := os.Stat(path); err == nil && info.Size() < largest && min(reads, commands) < enough {
			text := contentOf(t, path)
			reads += strings.Count(text, `"name":"Read"`)
			commands += strings.Count(text, `"name":"Bash"`)
			files = append(files, path)
		}
	}
	return files
}

// oddMail has text that JSON escapes, and names that are masked.
const oddMail = `{"id":"m1","session":"m","tool":"mcp__mail__send","arguments":{"to":"M\u00fcller","re":"\u53d1\u7968"}}
{"id":"m2","session":"m","tool":"mcp__mail__send","arguments":{"re":"say \"yes\" in C:\\temp"},` +
	`"result":"to kim@example.com"}
{"id":"m3","session":"n","agent":"ada@example.com","tool":"mcp__mail__send","arguments":{"re":"lunch"}}
`

func openDesk(t *testing.T) *desk {
	settings := func(name, lists string) string { return testkit.File(t, name, `{"permissions": {`+lists+`}}`) }
	d := &desk{saves: new(sync.RWMutex), broken: new(atomic.Bool)}
	d.check = append(codingTraffic(t), testkit.File(t, "mail.jsonl", oddMail),
		"--baseline", settings("today.json", "\"allow\": [\n\"Read\",\n\"Bash\"]"),
		"--candidate", settings("wide one.json", "\"deny\": [\n\"Read\",\n\"Bash\",\n\"mcp__mail\"]"),
		"--candidate", settings("narrow.json", `"allow": ["Read", "Bash"], "deny": ["Bash(git *)"]`))
	d.server = startReview(t, d.check, "--token", "secret")
	d.server.token = "secret"
	d.run = cliJSON(t, "runs", "--data", d.server.data).Get("0.run").Str

	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: d.server.address})
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			d.saves.RLock()
			defer d.saves.RUnlock()
		}
		if d.broken.Load() {
			w.Header().Set("Content-Type", "text/html")
			w.WriteHeader(http.StatusBadGateway)
			_, _ = io.WriteString(w, "<html><h1>502 Bad Gateway</h1></html>")
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	d.front = front.URL
	d.tab = openTab(t, d.front+"/review/")
	d.signIn("secret")
	d.await("#groups", "Groups")
	return d
}

func (d *desk) signIn(token string) {
	d.fill("[name=name]", "ann\t"+token+"\r")
}

// try runs one case. The labels and draws that it leaves are undone, so that each starts from the same run.
func (d *desk) try(t *testing.T, name string, do func(*testing.T, *desk)) {
	t.Run(name, func(t *testing.T) {
		own := *d
		own.tab = &tab{t: t, ctx: d.ctx}
		defer own.undoAll()
		do(t, &own)
	})
}

var stepNumber = regexp.MustCompile(`(?m)^\d+`)

func (d *desk) undoAll() {
	for _, step := range stepNumber.FindAllString(d.label("--history"), -1) {
		status, answer := d.server.request("POST", "/review/do/undo", "run="+d.run+"&step="+step,
			"Content-Type", "application/x-www-form-urlencoded")
		if status != http.StatusOK {
			d.t.Error(answer)
		}
	}
}

func (d *desk) show(query string) { d.open(d.front + "/review/?run=" + d.run + "&" + query) }

func (d *desk) label(args ...string) string {
	out, _ := cli(d.t, append([]string{"label", "--data", d.server.data, "--run", d.run}, args...)...)
	return out
}

// picked is the key of the call that the keys act on.
func (d *desk) picked() string { return d.eval("document.activeElement.closest('.call')?.id ?? ''") }

// labelOf reads the label that the page shows on a call.
func (d *desk) labelOf(key string) string {
	return d.text(fmt.Sprintf(`[id=%q] :is(.pill.benign, .pill.harmful)`, key))
}

func (d *desk) isOnScreen(id string) bool {
	const script = `(box => box && box.bottom > 0 && box.top < innerHeight)(` +
		`document.getElementById(%q)?.getBoundingClientRect())`
	return d.eval(script, id) == "true"
}

func (d *desk) draw(size string) {
	d.eval("document.querySelector('#sample-size').value = %q", size)
	d.click("#sample")
	d.await("#sampling", size+" calls left")
	d.idle()
}
