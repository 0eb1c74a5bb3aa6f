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
	groupsScope     = "groups"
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
		Scopes:      o.scopesAt(provider),
	}, nil
}

// scopesAt adds the scope for groups where the provider offers one. Dex and Okta name no groups without it, while
// Google refuses a scope that it does not know.
func (o OIDC) scopesAt(provider *oidc.Provider) []string {
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	_ = provider.Claims(&offered) // a provider need not list its scopes
	scopes := append([]string{oidc.ScopeOpenID}, o.Scopes...)
	if slices.Contains(offered.Scopes, groupsScope) && !slices.Contains(scopes, groupsScope) {
		scopes = append(scopes, groupsScope)
	}
	return scopes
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
	person, err := g.OIDC.personOf(claims)
	if err != nil {
		g.showSignIn(w, next, err.Error()+".")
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

// personOf trusts an email address only if the provider has verified it. It fails for someone with no role, or whose
// role cannot be told.
func (o OIDC) personOf(claims map[string]any) (Person, error) {
	text, _ := json.Marshal(claims) // they were JSON
	all := gjson.ParseBytes(text)
	person := Person{Name: all.Get("sub").Str, Verified: true}
	if name := cmp.Or(all.Get("preferred_username").Str, all.Get("email").Str); name != "" {
		person.Name = name + " [" + person.Name + "]"
	}
	email := all.Get("email").Str
	if email != "" && all.Get("email_verified").Bool() {
		person.Name = email
	} else {
		email = ""
	}
	groups, leftOut := o.groupsIn(all)
	mayBeHigher := false
	for i, entries := range [][]string{o.Viewers, o.Reviewers, o.Approvers} {
		if slices.ContainsFunc(entries, func(entry string) bool { return admits(entry, email, groups) }) {
			person.Role, mayBeHigher = Viewer+Role(i), false
		} else if leftOut && slices.ContainsFunc(entries, isGroup) {
			mayBeHigher = true
		}
	}
	switch {
	case mayBeHigher:
		return person, fmt.Errorf("%s is in too many groups for the provider to list, "+
			"so their role here is not known. Ask whoever runs this server to send only "+
			"the application's own groups, or to use app roles", person.Name)
	case person.Role == 0:
		return person, fmt.Errorf("%s has no role here. Ask whoever runs this server for one", person.Name)
	}
	return person, nil
}

// groupsIn also says whether the groups were left out, as Microsoft Entra does past 200.
func (o OIDC) groupsIn(claims gjson.Result) (groups []string, leftOut bool) {
	name := gjson.Escape(o.GroupsClaim)
	listed := claims.Get(name)
	if !listed.Exists() {
		listed = claims.Get(o.GroupsClaim)
	}
	for _, group := range listed.Array() {
		groups = append(groups, group.String())
	}
	marked := claims.Get("_claim_names."+name).Exists() || o.GroupsClaim == "groups" && claims.Get("hasgroups").Bool()
	return groups, marked && !listed.Exists()
}

// groupPrefix marks a group whose name has an @.
const groupPrefix = "group:"

// isGroup keeps groups and addresses apart, since anyone who may name a group could give it a person's address.
func isGroup(entry string) bool {
	return entry != "*" && (strings.HasPrefix(entry, groupPrefix) || !strings.Contains(entry, "@"))
}

func admits(entry, email string, groups []string) bool {
	if isGroup(entry) {
		return slices.Contains(groups, strings.TrimPrefix(entry, groupPrefix))
	}
	return entry == "*" || strings.EqualFold(entry, email)
}
