package console

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/replay"
	"github.com/woulddeny/woulddeny/server/webguard"
)

const (
	address = "ada@example.com"
	// draft denies drop. Its second rule misspells read_file, which is a finding.
	draft = "rules: [{type: tool_blocklist, blocked: [drop]}, {type: tool_blocklist, blocked: [read_fil]}]"
)

// traffic has 25 sessions that each read and then drop, so the denials are one group that fills more than a page.
func traffic() string {
	var lines strings.Builder
	for n := range 25 {
		fmt.Fprintf(&lines, `{"id":"r%d","session":"s%[1]d","tool":"read_file","arguments":{}}`+"\n", n)
		fmt.Fprintf(&lines, `{"id":"d%d","session":"s%[1]d","tool":"drop","arguments":{"to":%q}}`+"\n", n, address)
	}
	return lines.String()
}

// checked is a console on a data folder that holds one run of the policy.
func checked(t *testing.T, calls, policy string) *Handler {
	t.Helper()
	dir := t.TempDir()
	_, err := replay.Check(t.Context(), replay.Options{
		Traffic:    []string{testkit.File(t, "traffic.jsonl", calls)},
		Candidates: []string{testkit.File(t, "draft.yaml", policy)},
		DataDir:    dir,
	})
	testkit.OK(t, err)
	folder, err := evaluate.Open(t.Context(), dir, "test")
	testkit.OK(t, err)
	t.Cleanup(func() { testkit.OK(t, folder.Close()) })
	return &Handler{Folder: folder, Source: "the test"}
}

// A browser hands requests to the console's routes, without any network, and keeps its cookies.
type browser struct {
	t       *testing.T
	routes  *http.ServeMux
	header  http.Header
	cookies []*http.Cookie
}

func browse(t *testing.T, h *Handler, guard webguard.Guard) *browser {
	b := &browser{t: t, routes: http.NewServeMux(), header: http.Header{}}
	h.Mount(b.routes, guard)
	return b
}

func (b *browser) request(method, path string, values url.Values) *httptest.ResponseRecorder {
	body := strings.NewReader(values.Encode())
	r := httptest.NewRequestWithContext(b.t.Context(), method, "http://localhost"+path, body)
	r.Header = b.header.Clone()
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, cookie := range b.cookies {
		r.AddCookie(cookie)
	}
	w := httptest.NewRecorder()
	b.routes.ServeHTTP(w, r)
	b.cookies = append(b.cookies, w.Result().Cookies()...)
	return w
}

// answer fails the test unless the request gets this status.
func (b *browser) answer(status int, method, path string, values url.Values) shown {
	b.t.Helper()
	w := b.request(method, path, values)
	if w.Code != status {
		b.t.Fatalf("%s %s: got %d, want %d\n%s", method, path, w.Code, status, w.Body)
	}
	return shown{b.t, w.Body.String()}
}

func (b *browser) open(link string) shown {
	b.t.Helper()
	link, _, _ = strings.Cut(link, "#")
	return b.answer(http.StatusOK, http.MethodGet, "/review/"+link, nil)
}

func (b *browser) do(action string, values url.Values) shown {
	b.t.Helper()
	return b.answer(http.StatusOK, http.MethodPost, "/review/do/"+action, values)
}

func (b *browser) refused(action string, values url.Values) shown {
	b.t.Helper()
	return b.answer(http.StatusConflict, http.MethodPost, "/review/do/"+action, values)
}

// shown is the body of an answer.
type shown struct {
	t    *testing.T
	text string
}

func (s shown) has(fragments ...string) shown {
	s.t.Helper()
	for _, fragment := range fragments {
		if !strings.Contains(s.text, fragment) {
			s.t.Errorf("%q is missing from\n%s", fragment, s.text)
		}
	}
	return s
}

func (s shown) lacks(fragments ...string) shown {
	s.t.Helper()
	for _, fragment := range fragments {
		if strings.Contains(s.text, fragment) {
			s.t.Errorf("%q is in\n%s", fragment, s.text)
		}
	}
	return s
}

// all has the pattern's group, from each match. There must be one.
func (s shown) all(pattern string) (found []string) {
	s.t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(s.text, -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	if found == nil {
		s.t.Fatalf("nothing matches %s in\n%s", pattern, s.text)
	}
	return found
}

func (s shown) calls() []string { return s.all(`<article class="call[^"]*" id="([^"]+)"`) }

var (
	hiddenInput = regexp.MustCompile(`<input type="hidden"[^>]*>`)
	field       = regexp.MustCompile(`name="(\w+)" value="([^"]*)"`)
)

// form is what pressing a button sends: the hidden fields of its form and its own value, with further names and
// values in turn. The button is the first whose id starts as given.
func (s shown) form(button string, typed ...string) url.Values {
	s.t.Helper()
	before, after, found := strings.Cut(s.text, `<button id="`+button)
	if !found {
		s.t.Fatalf("no button %s in\n%s", button, s.text)
	}
	pressed, _, _ := strings.Cut(after, ">")
	hidden := hiddenInput.FindAllString(before[strings.LastIndex(before, "<form"):], -1)
	values := url.Values{}
	for _, match := range field.FindAllStringSubmatch(strings.Join(hidden, "")+pressed, -1) {
		values.Set(match[1], html.UnescapeString(match[2]))
	}
	for i := 0; i < len(typed); i += 2 {
		values.Set(typed[i], typed[i+1])
	}
	return values
}

// signedIn is a browser whose person has signed in at an identity provider on loopback, and been given the role.
func signedIn(t *testing.T, h *Handler, role webguard.Role) *browser {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testkit.OK(t, err)
	discovery := &oidctest.Server{
		PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "key", Algorithm: oidc.ES256}},
		Algorithms: []string{oidc.ES256},
	}
	routes := http.NewServeMux()
	provider := httptest.NewServer(routes)
	defer provider.Close()
	discovery.SetIssuer(provider.URL)
	routes.Handle("/", discovery)
	routes.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		claims := fmt.Sprintf(`{"iss":%q,"aud":"console","sub":%q,"groups":[%[2]q],"nonce":%q,"exp":%d}`,
			provider.URL, role, r.FormValue("code"), time.Now().Add(time.Hour).Unix())
		webguard.JSON(w, http.StatusOK, map[string]string{
			"access_token": "unused", "id_token": oidctest.SignIDToken(key, "key", oidc.ES256, claims),
		})
	})

	b := browse(t, h, webguard.Guard{OIDC: webguard.OIDC{
		Issuer: provider.URL, ClientID: "console", GroupsClaim: "groups",
		Viewers: []string{"viewer"}, Reviewers: []string{"reviewer"}, Approvers: []string{"approver"},
	}})
	left, err := url.Parse(b.request(http.MethodGet, "/signin/oidc", nil).Header().Get("Location"))
	testkit.OK(t, err)
	// The code is the nonce, so that the provider need remember nothing.
	back := url.Values{"state": {left.Query().Get("state")}, "code": {left.Query().Get("nonce")}}
	b.answer(http.StatusSeeOther, http.MethodGet, "/signin/callback?"+back.Encode(), nil)
	return b
}
