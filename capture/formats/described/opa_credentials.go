package described

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/toolcall"
)

// A gateway sends OPA the request's headers, and OPA logs them. Their credentials are taken out as the log is read,
// so that no later stage can store them.

var (
	credentialHeader = regexp.MustCompile(
		`(?i)authorization|cookie|(^|[-_])(token|secret|password|jwt|assertion|api[-_]?key)$|^mcp-session-id$`)
	// credentialField is for the rest of the input, where a word such as token may name a thing of the business.
	credentialField = regexp.MustCompile(`(?i)^(authorization|cookies?|bearer|(access|bearer|id|refresh)_?token)$`)
	headersField    = regexp.MustCompile(`(?i)headers$`)
	argumentsField  = regexp.MustCompile(`^(arguments|args|tool_input|tool_args|parameters)$`)
	tokenInURL      = regexp.MustCompile(`[?&]access_token=([^&]+)`)
	webToken        = regexp.MustCompile(`\b(eyJ[\w-]+\.([\w-]+)\.)([\w-]+)`)
	onlyWebToken    = regexp.MustCompile(`^((?i:bearer) +)?` + webToken.String() + `$`)
	pointerEscapes  = strings.NewReplacer("~", "~0", "/", "~1")
)

const (
	// noSignature is valid base64, so that the token still decodes.
	noSignature  = "unsigned"
	noCredential = "[removed]"
	// shortestSecret keeps a cookie such as lang=en from being taken out of every text.
	shortestSecret = 12
)

// A scrubber copies a logged input, less its credentials.
type scrubber struct {
	query *toolcall.Query
	// secrets are the texts that it took out, each followed by its replacement.
	secrets []string
}

// withoutCredentials replaces the signature of each web token, which leaves its claims for the policy to read.
// Other credentials go whole. A tool's arguments stay as they are, here as in every format.
func withoutCredentials(query toolcall.Query) toolcall.Query {
	s := scrubber{query: &query}
	query.Input = toolcall.JSON(s.scrub(gjson.Parse(string(query.Input)), "/input", false, false))
	if len(s.secrets) > 0 {
		// A policy may pass a credential on, to http.send or to the server behind the gateway.
		elsewhere := strings.NewReplacer(s.secrets...)
		for _, value := range []*toolcall.JSON{&query.Result, &query.BuiltinCache} {
			*value = toolcall.JSON(elsewhere.Replace(string(*value)))
			if !gjson.Valid(string(*value)) {
				*value = ""
			}
		}
	}
	return query
}

func (s *scrubber) scrub(value gjson.Result, pointer string, isHeaders, isCredential bool) string {
	if value.Type == gjson.String {
		return s.scrubText(value, pointer, isCredential)
	}
	if value.Type != gjson.JSON {
		return value.Raw
	}
	var parts []string
	value.ForEach(func(key, item gjson.Result) bool {
		at := pointer + "/" + pointerEscapes.Replace(key.String())
		switch name := key.Str; {
		case value.IsArray():
			parts = append(parts, s.scrub(item, at, isHeaders, isCredential))
		case argumentsField.MatchString(name):
			parts = append(parts, key.Raw+":"+item.Raw)
		default:
			// With encode_raw_headers, Envoy lists each header as an object with a key and a value.
			if isHeaders && name != "key" && value.Get("key").Exists() {
				name = value.Get("key").Str
			}
			secret := isCredential || credentialField.MatchString(name) ||
				isHeaders && credentialHeader.MatchString(name)
			parts = append(parts, key.Raw+":"+s.scrub(item, at, headersField.MatchString(name), secret))
		}
		return true
	})
	if value.IsArray() {
		return "[" + strings.Join(parts, ",") + "]"
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func (s *scrubber) scrubText(value gjson.Result, pointer string, isCredential bool) string {
	text := value.Str
	switch {
	case text == "":
		return value.Raw
	case onlyWebToken.MatchString(text):
		token := webToken.FindStringSubmatch(text)
		s.secrets = append(s.secrets, token[0], token[1]+noSignature)
		s.query.Unsigned = append(s.query.Unsigned, pointer)
		return string(toolcall.Text(strings.TrimSuffix(text, token[3]) + noSignature))
	case isCredential:
		s.note(text)
		text = noCredential
	case strings.Contains(text, "access_token=") && tokenInURL.MatchString(text):
		token := tokenInURL.FindStringSubmatch(text)[1]
		s.note(token)
		text = strings.ReplaceAll(text, token, noCredential)
	default:
		return value.Raw
	}
	s.query.Masked = append(s.query.Masked, pointer)
	return string(toolcall.Text(text))
}

// note remembers the long words of a credential, such as the token after Bearer, or the value of each cookie.
func (s *scrubber) note(credential string) {
	words := strings.FieldsFunc(credential, func(r rune) bool { return strings.ContainsRune(` ;,="\`, r) })
	slices.SortFunc(words, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, word := range words {
		if len(word) >= shortestSecret {
			s.secrets = append(s.secrets, word, noCredential)
		}
	}
}

// bearerClaims are those of the web token in an Authorization header. Nothing has verified them.
func bearerClaims(header string) toolcall.JSON {
	if !onlyWebToken.MatchString(header) {
		return ""
	}
	claims, err := base64.RawURLEncoding.DecodeString(webToken.FindStringSubmatch(header)[2])
	if err != nil || !gjson.ValidBytes(claims) || !gjson.ParseBytes(claims).IsObject() {
		return ""
	}
	return toolcall.JSON(strings.ToValidUTF8(string(claims), "\ufffd"))
}
