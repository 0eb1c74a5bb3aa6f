package proxy

import (
	"crypto/ed25519"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
)

// An issuer signs tokens with a key of its own.
type issuer struct{ key jose.JSONWebKey }

func newIssuer(t *testing.T, keyID string) issuer {
	_, private, err := ed25519.GenerateKey(nil)
	testkit.OK(t, err)
	return issuer{jose.JSONWebKey{Key: private, KeyID: keyID}}
}

func (i issuer) jwks() string {
	text, _ := json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{i.key.Public()}})
	return string(text)
}

// bearer is a good token for ann, but for the changes.
func (i issuer) bearer(t *testing.T, changes map[string]any) string {
	claims := map[string]any{
		"sub": "ann", "iss": "idp", "aud": "tools", "exp": time.Now().Add(time.Hour).Unix(),
		"groups": []string{"ops"}, "email": "not chosen",
	}
	maps.Copy(claims, changes)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: i.key}, nil)
	testkit.OK(t, err)
	token, err := jwt.Signed(signer).Claims(claims).Serialize()
	testkit.OK(t, err)
	return "Bearer " + token
}

func requestWith(headers ...string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/", nil)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Add(headers[i], headers[i+1])
	}
	return r
}

func TestARoleRuleIsEnforcedOnVerifiedClaimsOnly(t *testing.T) {
	idp, forger := newIssuer(t, "k"), newIssuer(t, "k")
	o := monitor(t, `{type: cel, deny_if: '!("ops" in claims.groups)'}`)
	o.Mode = toolcall.Enforce
	o.Identity = Identity{
		Claims: []string{"groups"}, JWKS: testkit.File(t, "jwks.json", idp.jwks()), Issuer: "idp", Audience: "tools",
	}
	testkit.OK(t, o.Identity.open(t.Context(), true, true, t.Logf))
	r := record(t, o)
	url := r.front(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, resultLine(1, "done", ""))
	}))
	for _, header := range []string{
		idp.bearer(t, nil),
		idp.bearer(t, map[string]any{"sub": "bo", "groups": []string{"sales"}}),
		forger.bearer(t, nil),
		idp.bearer(t, map[string]any{"iss": "other"}),
		idp.bearer(t, map[string]any{"aud": "other"}),
		idp.bearer(t, map[string]any{"exp": 1}),
		idp.bearer(t, map[string]any{"exp": nil}),
		"Bearer opaque",
	} {
		send(t, "POST", url, callLine(1, "t", ""), "Authorization", header)
	}
	send(t, "POST", url, callLine(1, "t", ""))
	const invalid = `["blocked","invalid"]`
	text := r.expect("status,identity,principal,claims",
		`["ok","verified","ann",{"groups":["ops"]}]`, `["blocked","verified","bo",{"groups":["sales"]}]`,
		invalid, invalid, invalid, invalid, invalid, invalid, `["blocked","missing"]`)
	if strings.Contains(text, "eyJ") || strings.Contains(text, "opaque") {
		t.Errorf("a token was recorded:\n%s", text)
	}
}

func TestAnIdentityThatTheProxyDoesNotVerify(t *testing.T) {
	token := newIssuer(t, "k").bearer(t, nil)
	byHeaders := Identity{
		PrincipalHeader: "X-User", ClaimHeaders: map[string]string{"groups": "X-Groups"}, TrustGateway: true,
	}
	for name, c := range map[string]struct {
		identity Identity
		request  *http.Request
		want     caller
	}{
		"a token": {
			Identity{PrincipalClaim: "sub"}, requestWith("Authorization", token), caller{"ann", "unverified", ""},
		},
		"headers": {
			byHeaders, requestWith("X-User", "ann", "X-Groups", "a, b"),
			caller{"ann", "gateway", `{"groups":["a","b"]}`},
		},
		"two names":   {byHeaders, requestWith("X-User", "ann", "X-User", "bo"), caller{trust: "invalid"}},
		"not a name":  {byHeaders, requestWith("X-User", token), caller{trust: "invalid"}},
		"no settings": {Identity{}, requestWith("Authorization", token), caller{}},
	} {
		if got := c.identity.callerOf(c.request); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestUnsafeIdentitySettingsAreRefused(t *testing.T) {
	for hint, identity := range map[string]Identity{
		"--trust-gateway if": {Claims: []string{"groups"}},
		"add --jwks FILE":    {Issuer: "idp", TrustGateway: true},
		"either from":        {JWKS: "keys.json", PrincipalHeader: "X-User"},
		"never recorded":     {PrincipalHeader: "Authorization", TrustGateway: true},
		"no public signing":  {JWKS: testkit.File(t, "keys.json", `{"keys":[{"kty":"oct","k":"YQ"}]}`)},
	} {
		if err := identity.open(t.Context(), true, true, t.Logf); err == nil || !strings.Contains(err.Error(), hint) {
			t.Errorf("%+v: got %v, want %q", identity, err, hint)
		}
	}
}

func TestKeysAreReadAgainAfterARotation(t *testing.T) {
	issuers := []issuer{newIssuer(t, "old"), newIssuer(t, "new")}
	var reads atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, issuers[min(reads.Add(1)-1, 1)].jwks())
	}))
	defer server.Close()
	identity := Identity{JWKS: server.URL}
	testkit.OK(t, identity.open(t.Context(), true, true, t.Logf))
	identity.keys.tried = time.Now().Add(-keysRetry)
	trustIn := func(i issuer) string { return identity.callerOf(requestWith("Authorization", i.bearer(t, nil))).trust }
	ofNew, ofOld := trustIn(issuers[1]), trustIn(issuers[0])
	if ofNew != "verified" || ofOld != "invalid" || reads.Load() != 2 {
		t.Errorf("the new key is %s and the old one %s, after %d reads", ofNew, ofOld, reads.Load())
	}
}
