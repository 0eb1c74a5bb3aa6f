package proxy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Identity says where an HTTP request tells who is calling: in a JSON Web Token, or in plain headers.
type Identity struct {
	// PrincipalClaim and Claims are taken from the token in TokenHeader, which is Authorization unless set.
	PrincipalClaim, TokenHeader string
	Claims                      []string
	// JWKS is the file or URL of the keys that sign tokens. Issuer and Audience are checked if they are set.
	JWKS, Issuer, Audience string

	// PrincipalHeader holds the principal. ClaimHeaders has, by claim, a header with a list separated by commas.
	PrincipalHeader string
	ClaimHeaders    map[string]string

	// TrustGateway says that a gateway in front of the proxy has verified the token, or has set the headers.
	TrustGateway bool

	keys *keySet
}

// identityField is the record's field that says how far its principal and claims can be trusted.
const identityField = "identity"

// Its values. A record with one of the last two has neither a principal nor claims.
const (
	identityVerified   = "verified"
	identityGateway    = "gateway"
	identityUnverified = "unverified"
	identityInvalid    = "invalid"
	identityMissing    = "missing"
)

// A caller is who a request says it is from. It never holds the token.
type caller struct {
	principal, trust string
	claims           toolcall.JSON
}

func (i *Identity) fromToken() bool {
	return i.PrincipalClaim != "" || i.TokenHeader != "" || len(i.Claims) > 0 || i.JWKS != ""
}

func (i *Identity) fromHeaders() bool { return i.PrincipalHeader != "" || len(i.ClaimHeaders) > 0 }

// check refuses settings under which a client could choose its own identity in a proxy that may stop calls.
func (i *Identity) check(overHTTP, enforces bool) error {
	named := i.fromToken() || i.fromHeaders()
	headers := append(slices.Collect(maps.Values(i.ClaimHeaders)), i.PrincipalHeader)
	switch {
	case (i.Issuer != "" || i.Audience != "") && i.JWKS == "":
		return errors.New("--issuer and --audience need the keys that sign the tokens; add --jwks FILE or URL")
	case i.TrustGateway && !named:
		return errors.New("--trust-gateway needs an identity to trust; add --principal-claim or --principal-header")
	case named && !overHTTP:
		return errors.New("only HTTP requests say who is calling; use --upstream URL with --listen ADDR")
	case i.fromToken() && i.fromHeaders():
		return errors.New("take the identity either from a token or from --principal-header and --claim-header")
	case slices.ContainsFunc(headers, isCredentialHeader):
		return errors.New("that header holds a credential, which is never recorded; use --principal-claim")
	case named && enforces && i.trust() == identityUnverified:
		return errors.New("a client could claim to be anyone, so this identity cannot be enforced on; " +
			"add --jwks FILE or URL, or --trust-gateway if a gateway in front has verified it")
	}
	return nil
}

func isCredentialHeader(name string) bool {
	name = strings.ToLower(name)
	return strings.Contains(name, "authorization") || name == "cookie" || strings.HasSuffix(name, "token") ||
		strings.HasSuffix(name, "api-key")
}

// open checks the settings, loads the keys, and says what the proxy will trust.
func (i *Identity) open(ctx context.Context, overHTTP, enforces bool, warn func(string, ...any)) (err error) {
	if err := i.check(overHTTP, enforces); err != nil || !i.fromToken() && !i.fromHeaders() {
		return err
	}
	switch i.trust() {
	case identityVerified:
		if i.keys, err = openKeySet(ctx, i.JWKS, warn); err != nil {
			return fmt.Errorf("--jwks: %w", err)
		}
		warn("principals and claims are verified: signature, expiry, issuer (%s) and audience (%s)",
			cmp.Or(i.Issuer, "any"), cmp.Or(i.Audience, "any"))
	case identityGateway:
		warn("principals and claims are not verified here; the gateway in front is trusted to have done that")
	default:
		warn("principals and claims are not verified, so a client can claim to be anyone")
	}
	return nil
}

func (i *Identity) trust() string {
	switch {
	case i.JWKS != "":
		return identityVerified
	case i.TrustGateway:
		return identityGateway
	}
	return identityUnverified
}

// callerOf may wait for the keys, so it must not be called under the proxy's lock.
func (i *Identity) callerOf(r *http.Request) caller {
	switch {
	case i.fromToken():
		return i.callerInToken(r)
	case i.fromHeaders():
		return i.callerInHeaders(r.Header)
	}
	return caller{}
}

func (i *Identity) callerInHeaders(header http.Header) caller {
	names := header.Values(i.PrincipalHeader)
	switch {
	case len(names) > 1 || len(names) == 1 && isWebToken(names[0]):
		return caller{trust: identityInvalid}
	case i.PrincipalHeader != "" && cmp.Or(names...) == "":
		return caller{trust: identityMissing}
	}
	found := caller{principal: strings.ToValidUTF8(cmp.Or(names...), "\ufffd"), trust: i.trust()}
	claims := map[string][]string{}
	for claim, name := range i.ClaimHeaders {
		claims[claim] = []string{}
		for item := range strings.SplitSeq(strings.Join(header.Values(name), ","), ",") {
			if isWebToken(item) {
				return caller{trust: identityInvalid}
			}
			if item = strings.TrimSpace(item); item != "" {
				claims[claim] = append(claims[claim], item)
			}
		}
	}
	if len(claims) > 0 {
		found.claims = asObject(claims)
	}
	return found
}

// signatureAlgorithms leave out the shared secrets, since a key set is public.
var signatureAlgorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512,
	jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

var allAlgorithms = append([]jose.SignatureAlgorithm{jose.HS256, jose.HS384, jose.HS512}, signatureAlgorithms...)

func isWebToken(value string) bool {
	_, err := jwt.ParseSigned(withoutBearer(value), allAlgorithms)
	return err == nil
}

func withoutBearer(value string) string {
	value = strings.TrimSpace(value)
	if scheme, token, found := strings.Cut(value, " "); found && strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return value
}

func (i *Identity) callerInToken(r *http.Request) caller {
	values := r.Header.Values(cmp.Or(i.TokenHeader, "Authorization"))
	if len(values) == 0 {
		return caller{trust: identityMissing}
	}
	payload, err := i.payloadOf(r.Context(), withoutBearer(values[0]))
	all := gjson.Parse(strings.ToValidUTF8(string(payload), "\ufffd"))
	// Of two tokens, the server might read the other.
	if err != nil || len(values) > 1 || !all.IsObject() {
		return caller{trust: identityInvalid}
	}
	found := caller{trust: i.trust()}
	if name := mcpwire.Member(all, cmp.Or(i.PrincipalClaim, "sub")); name.Type != gjson.JSON {
		found.principal = strings.Clone(name.String())
	}
	if len(i.Claims) > 0 {
		chosen := map[string]json.RawMessage{}
		for _, name := range i.Claims {
			if value := mcpwire.Member(all, name); value.Exists() {
				chosen[name] = json.RawMessage(value.Raw)
			}
		}
		found.claims = asObject(chosen)
	}
	return found
}

func (i *Identity) payloadOf(ctx context.Context, text string) (payload json.RawMessage, err error) {
	if i.JWKS == "" {
		token, err := jwt.ParseSigned(text, allAlgorithms)
		if err != nil {
			return nil, err
		}
		err = token.UnsafeClaimsWithoutVerification(&payload)
		return payload, err
	}
	token, err := jwt.ParseSigned(text, signatureAlgorithms)
	if err != nil {
		return nil, err
	}
	expected := jwt.Expected{Issuer: i.Issuer, Time: time.Now()}
	if i.Audience != "" {
		expected.AnyAudience = jwt.Audience{i.Audience}
	}
	for _, key := range i.keys.named(ctx, token.Headers[0].KeyID) {
		var standard jwt.Claims
		if token.Claims(key, &standard, &payload) == nil && standard.Expiry != nil {
			return payload, standard.Validate(expected)
		}
	}
	return nil, errors.New("no key has signed the token, or it never expires")
}

func asObject[T any](members map[string]T) toolcall.JSON {
	object, _ := json.Marshal(members) // they are texts or valid JSON
	return toolcall.JSON(object)
}

func (c caller) describe(call *toolcall.Call) {
	if c.trust != "" {
		call.Principal = c.principal
		call.SetClaims(c.claims)
		call.SetExtra(identityField, toolcall.Text(c.trust))
	}
}
