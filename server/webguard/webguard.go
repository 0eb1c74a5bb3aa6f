// Package webguard says who may do what on an HTTP server: it checks Host, Origin, tokens and sign-ins.
package webguard

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/woulddeny/woulddeny/internal/loopback"
)

// Guard says who may do what. Without a token or OIDC, anyone on this machine may do anything.
type Guard struct {
	// Token may do everything. IngestToken may only send traffic, GateToken only ask for the verdict,
	// and MetricsToken only read the metrics.
	Token, IngestToken, GateToken, MetricsToken string
	// HookToken may only send hook events and gateways' questions, and get the decisions.
	HookToken string
	OIDC      OIDC
	TLS       TLS
}

// Role is what a person may do. Each includes those before it.
type Role int

// A Viewer reads masked data. A Reviewer also labels and unmasks calls. An Approver also accepts findings, decides
// held calls and moves a rollout. Only Token may do more, which is to send traffic.
const (
	Viewer Role = iota + 1
	Reviewer
	Approver
	owner
)

func (r Role) String() string {
	return [...]string{"nobody", "viewer", "reviewer", "approver", "approver"}[r]
}

// Person is whoever makes a request.
type Person struct {
	// Name may be empty. Verified says that an identity provider vouches for it.
	Name     string
	Verified bool
	Role     Role
	// SignedIn says that the person can sign out.
	SignedIn bool
}

type personKey struct{}

// PersonOf is for a request that has passed a guard.
func PersonOf(r *http.Request) Person {
	person, _ := r.Context().Value(personKey{}).(Person)
	return person
}

// same compares in constant time. No token is the empty one.
func same(given, token string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token))
	return token != "" && subtle.ConstantTimeCompare(a[:], b[:]) == 1
}

// Reader guards what every role may do.
func (g Guard) Reader(next http.Handler) http.Handler { return g.For(Viewer, next) }

// For guards what takes a role.
func (g Guard) For(role Role, next http.Handler) http.Handler { return g.guard(next, role, "") }

// Gate guards what GateToken may do too.
func (g Guard) Gate(next http.Handler) http.Handler { return g.guard(next, Viewer, g.GateToken) }

// Scraper guards what MetricsToken may do too.
func (g Guard) Scraper(next http.Handler) http.Handler { return g.guard(next, Viewer, g.MetricsToken) }

// Sender guards what only Token and IngestToken may do.
func (g Guard) Sender(next http.Handler) http.Handler { return g.guard(next, owner, g.IngestToken) }

// Asker guards what only Token and HookToken may do.
func (g Guard) Asker(next http.Handler) http.Handler { return g.guard(next, owner, g.HookToken) }

func (g Guard) open() bool { return g.Token == "" && g.OIDC.Issuer == "" }

// guard admits those with the role, and the lesser token if it is set.
func (g Guard) guard(next http.Handler, role Role, lesser string) http.Handler {
	return g.Anyone(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, given, isBasic := r.BasicAuth()
		if !isBasic {
			given = strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		}
		person := sessions.find(r)
		if g.open() || same(given, g.Token) {
			person = Person{Name: strings.TrimSpace(user), Role: owner}
		}
		switch {
		case person.Role >= role || same(given, lesser):
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), personKey{}, person)))
		case person.Role > 0 && role == owner:
			Fail(w, http.StatusForbidden, errors.New("sending traffic takes a token"))
		case person.Role > 0:
			Fail(w, http.StatusForbidden, fmt.Errorf("that takes the role %s, and you are a %s", role, person.Role))
		case same(given, g.IngestToken) || same(given, g.GateToken) || same(given, g.MetricsToken) ||
			same(given, g.HookToken):
			Fail(w, http.StatusForbidden, errors.New("this token is not for this route"))
		default:
			g.askToSignIn(w, r)
		}
	}))
}

// Anyone guards only against other sites.
func (g Guard) Anyone(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		switch {
		case g.open() && !loopback.Is(r.Host):
			Fail(w, http.StatusForbidden, errors.New("without a token, only a loopback Host is served"))
		case isCrossOrigin(r):
			Fail(w, http.StatusForbidden, errors.New("requests from other origins are refused"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func isCrossOrigin(r *http.Request) bool {
	origin, err := url.Parse(r.Header.Get("Origin"))
	return err != nil || origin.String() != "" && origin.Host != r.Host
}
