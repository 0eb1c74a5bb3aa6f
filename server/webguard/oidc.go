package webguard

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"

	"github.com/woulddeny/woulddeny/internal/loopback"
)

// OIDC is an identity provider, and who among its people has which role. The zero value is none.
type OIDC struct {
	Issuer, ClientID, ClientSecret string
	// RedirectURL is needed only where the server cannot see the address that browsers use.
	RedirectURL string
	// Scopes are asked for besides openid. GroupsClaim is a claim's name, or a path with dots.
	Scopes      []string
	GroupsClaim string
	// Each list has groups, verified email addresses, or * for everyone whom the provider signs in.
	Viewers, Reviewers, Approvers []string
}

const (
	callbackPath    = "/signin/callback"
	providerTimeout = 15 * time.Second
	attemptLasts    = 10 * time.Minute
)

func (o OIDC) check() error {
	named := len(o.Viewers)+len(o.Reviewers)+len(o.Approvers) > 0
	issuer, err := url.Parse(o.Issuer)
	switch {
	case o.Issuer == "" && o.ClientID == "" && !named:
		return nil
	case o.Issuer == "" || o.ClientID == "":
		return errors.New("OIDC needs both --oidc-issuer and --oidc-client-id")
	case err != nil || issuer.Scheme != "https" && !loopback.Is(issuer.Host):
		return fmt.Errorf("--oidc-issuer %s must be an https URL", o.Issuer)
	case !named:
		return errors.New("nobody could sign in; name --oidc-viewers, --oidc-reviewers or --oidc-approvers")
	}
	return nil
}

// client asks the provider at each sign-in, so that one that is away cannot keep the server from starting.
func (o OIDC) client(ctx context.Context, r *http.Request) (*oidc.Provider, *oauth2.Config, error) {
	provider, err := oidc.NewProvider(ctx, o.Issuer)
	if err != nil {
		return nil, nil, err
	}
	return provider, &oauth2.Config{
		ClientID: o.ClientID, ClientSecret: o.ClientSecret, Endpoint: provider.Endpoint(),
		RedirectURL: cmp.Or(o.RedirectURL, OriginOf(r)+callbackPath),
		Scopes:      append([]string{oidc.ScopeOpenID}, o.Scopes...),
	}, nil
}

// leaveForProvider ties the attempt to this browser with a cookie.
func (g Guard) leaveForProvider(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), providerTimeout)
	defer cancel()
	next := ownPath(r.FormValue("next"))
	_, config, err := g.OIDC.client(ctx, r)
	if err != nil {
		g.showSignIn(w, next, "The identity provider cannot be reached: "+err.Error())
		return
	}
	state, nonce, verifier := rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	attempt := url.Values{"state": {state}, "nonce": {nonce}, "verifier": {verifier}, "next": {next}}
	http.SetCookie(w, cookie(r, "attempt", attempt.Encode(), attemptLasts))
	provider := config.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier))
	http.Redirect(w, r, provider, http.StatusFound)
}

func (g Guard) returnFromProvider(w http.ResponseWriter, r *http.Request) {
	attempt, _ := url.ParseQuery(cookieValue(r, "attempt")) // a damaged one has no state
	http.SetCookie(w, cookie(r, "attempt", "", -time.Second))
	next := ownPath(attempt.Get("next"))
	claims, err := g.OIDC.claims(r, attempt)
	if err != nil {
		g.showSignIn(w, next, "The sign-in failed: "+err.Error()+".")
		return
	}
	person := g.OIDC.personOf(claims)
	if person.Role == 0 {
		g.showSignIn(w, next, person.Name+" has no role here. Ask whoever runs this server for one.")
		return
	}
	sessions.start(w, r, person)
	http.Redirect(w, r, next, http.StatusSeeOther)
}

// claims are those of the verified ID token, with what the provider's user info adds to them.
func (o OIDC) claims(r *http.Request, attempt url.Values) (map[string]any, error) {
	if !same(r.FormValue("state"), attempt.Get("state")) {
		return nil, errors.New("it was not started in this browser, or took too long")
	}
	if refusal := r.FormValue("error"); refusal != "" {
		return nil, errors.New("the provider answered " + refusal)
	}
	ctx, cancel := context.WithTimeout(r.Context(), providerTimeout)
	defer cancel()
	provider, config, err := o.client(ctx, r)
	if err != nil {
		return nil, err
	}
	token, err := config.Exchange(ctx, r.FormValue("code"), oauth2.VerifierOption(attempt.Get("verifier")))
	if err != nil {
		return nil, err
	}
	raw, _ := token.Extra("id_token").(string)
	identity, err := provider.VerifierContext(ctx, &oidc.Config{ClientID: o.ClientID}).Verify(ctx, raw)
	if err != nil {
		return nil, err
	}
	if !same(identity.Nonce, attempt.Get("nonce")) {
		return nil, errors.New("the ID token is for another sign-in")
	}
	claims := map[string]any{}
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err == nil && info.Subject == identity.Subject { // a provider need not have user info
		_ = info.Claims(&claims)
	}
	return claims, identity.Claims(&claims)
}

// personOf trusts an email address only if the provider has verified it.
func (o OIDC) personOf(claims map[string]any) Person {
	text, _ := json.Marshal(claims) // they were JSON
	all := gjson.ParseBytes(text)
	person, known := Person{Name: all.Get("sub").Str, Verified: true}, []string{"*"}
	if name := cmp.Or(all.Get("preferred_username").Str, all.Get("email").Str); name != "" {
		person.Name = name + " [" + person.Name + "]"
	}
	groups := all.Get(gjson.Escape(o.GroupsClaim))
	if !groups.Exists() {
		groups = all.Get(o.GroupsClaim)
	}
	for _, group := range groups.Array() {
		known = append(known, group.String())
	}
	email := all.Get("email").Str
	hasEmail := email != "" && all.Get("email_verified").Bool()
	if hasEmail {
		person.Name = email
	}
	admits := func(entry string) bool {
		return slices.Contains(known, entry) || hasEmail && strings.EqualFold(entry, email)
	}
	for i, members := range [][]string{o.Viewers, o.Reviewers, o.Approvers} {
		if slices.ContainsFunc(members, admits) {
			person.Role = Viewer + Role(i)
		}
	}
	return person
}
