package webguard

import (
	_ "embed"
	"errors"
	"html/template"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/woulddeny/woulddeny/internal/text/format"
	"github.com/woulddeny/woulddeny/internal/text/human"
)

//go:embed signin.html
var signInSource string

var signInPage = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Parse(signInSource))
})

// MountSignIn adds the routes by which a browser signs in and out.
func (g Guard) MountSignIn(mux *http.ServeMux) {
	mux.Handle("GET /signin", g.Anyone(http.HandlerFunc(g.signInAgain)))
	mux.Handle("POST /signin", g.Anyone(http.HandlerFunc(g.signInWithToken)))
	mux.Handle("POST /signout", g.Anyone(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sessions.end(w, r)
		http.Redirect(w, r, "/", http.StatusSeeOther)
	})))
	if g.OIDC.Issuer != "" {
		mux.Handle("GET /signin/oidc", g.Anyone(http.HandlerFunc(g.leaveForProvider)))
		mux.Handle("GET "+callbackPath, g.Anyone(http.HandlerFunc(g.returnFromProvider)))
	}
}

// askToSignIn gives a browser the sign-in page, at the address that it asked for.
func (g Guard) askToSignIn(w http.ResponseWriter, r *http.Request) {
	if strings.Contains(r.Header.Get("Accept"), "text/html") {
		g.showSignIn(w, r.RequestURI, "")
		return
	}
	// A page's own requests must not open the browser's dialog, and a person has no use for a header.
	if r.Header.Get("X-Requested-With") != "" || cookieValue(r, "session") != "" {
		Fail(w, http.StatusUnauthorized, errors.New("your sign-in has ended; reload the page to sign in again"))
		return
	}
	w.Header().Set("WWW-Authenticate", `Basic realm="woulddeny: the token is the password"`)
	Fail(w, http.StatusUnauthorized, errors.New("sign in, or send the token as Authorization: Bearer TOKEN"))
}

// signInAgain serves the address at which a wrong token leaves the browser.
func (g Guard) signInAgain(w http.ResponseWriter, r *http.Request) {
	http.Redirect(w, r, ownPath(r.FormValue("next")), http.StatusSeeOther) // which asks, unless the person is signed in
}

func (g Guard) showSignIn(w http.ResponseWriter, next, problem string) {
	w.Header().Set("Content-Type", format.HTML.MediaType)
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'")
	w.WriteHeader(http.StatusUnauthorized)
	_ = signInPage().Execute(w, map[string]any{ // fails only if the client has gone
		"Style": template.CSS(format.Style), "Next": ownPath(next), "Problem": problem,
		"Token": g.Token != "", "OIDC": g.OIDC.Issuer != "",
	})
}

var localPath = regexp.MustCompile(`^/\w[\w/.?&=%+*~:,-]*$`)

// ownPath keeps a sign-in from leading to another site.
func ownPath(next string) string {
	if localPath.MatchString(next) && !strings.Contains(next, "..") {
		return next
	}
	return "/"
}

func (g Guard) signInWithToken(w http.ResponseWriter, r *http.Request) {
	const largestForm, longestName = 16 << 10, 80
	r.Body = http.MaxBytesReader(w, r.Body, largestForm)
	next := ownPath(r.FormValue("next"))
	if !same(strings.TrimSpace(r.PostFormValue("token")), g.Token) {
		g.showSignIn(w, next, "That is not the token.")
		return
	}
	name := human.Clip(strings.TrimSpace(r.PostFormValue("name")), longestName)
	if name == "" {
		g.showSignIn(w, next, "Give your name, for the record.")
		return
	}
	sessions.start(w, r, Person{Name: name, Role: Approver})
	http.Redirect(w, r, next, http.StatusSeeOther)
}
