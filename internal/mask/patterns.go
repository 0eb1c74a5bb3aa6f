package mask

import (
	"regexp"
	"strings"
	"sync"
)

func anyOf(alternatives ...string) *regexp.Regexp {
	return regexp.MustCompile(strings.Join(alternatives, "|"))
}

// tokenMarks has a part of every prefix by which tokens knows one.
var tokenMarks = []string{
	"sk-", "sk_", "rk-", "rk_", "gh", "github_", "glpat-", "xox", "AIza", "eyJ", "KIA", "SIA",
	"npm_", "hf_", "whsec_", "shpat_", "dop_v1_", "dckr_pat_", "pypi-", "xapp-",
}

// tokens are the secrets that have a form of their own.
var tokens = sync.OnceValue(func() *regexp.Regexp {
	return anyOf(
		`(?s:-----BEGIN[A-Z ]*PRIVATE KEY.*?(?:-----END[A-Z ]*-----|$))`,
		`(?:(?:\b|\\[nrt])[sr]k[-_]|gh[oprsu]_|github_pat_|glpat-|xox[a-z]-|AIza|eyJ)[\w.-]{16,}`,
		`xox[a-z]-[\w-]{10,}`,
		`A[KS]IA[A-Z\d]{16}`,
		`\b(?:npm_|hf_|gsk_|whsec_|shpat_|dop_v1_)[A-Za-z\d]{24,}`,
		`\b(?:dckr_pat_|pypi-AgE|xapp-\d-|hvs\.|ya29\.|SG\.[\w-]{22}\.)[\w-]{20,}`,
	)
})

// A labelled pattern finds a secret, its one group, by what stands before it.
type labelled struct {
	// hints are in lower case. A text without any of them has no match, which is much quicker to see.
	hints []string
	re    *regexp.Regexp
}

var labelledPatterns = sync.OnceValue(func() []labelled {
	const (
		is    = `\\?["']?\s*[=:][ \t]*\\?["']?` // what joins a name and its value, perhaps within a JSON string
		value = `([^\s"'&,;\\=][^\s"'&,;\\]*)`
		long  = `([^\s"'&,;\\=][^\s"'&,;\\]{3,})`
		// wordStart also takes a line break that is written as an escape.
		wordStart = `(?:\b|_|\\[nrt])`
		quoted    = `\\?["']([^"'\\\n]+)`
	)
	pattern := func(hints, re string) labelled { return labelled{strings.Fields(hints), regexp.MustCompile(re)} }
	return []labelled{
		pattern("key secret token passw pwd", `(?i)(?:api[-_]?key|secret|token|passw(?:or)?d|pwd)`+is+long),
		pattern("key pass pw ps pin otp cvc jwt cred sig sid",
			`(?i)(?:`+wordStart+`(?:`+shortSecrets+`)|(?:`+keyKinds+`|secret)[-_]?key)`+is+value),
		pattern("_key", `[A-Z\d]_KEY\\?["']?\]?(?: =|:) *\\?["']?`+long),
		// A password in quotes may hold spaces.
		pattern("secret pass", `(?i)(?:secret|passw(?:or)?d|passphrase)(?:\\?["']?\]?\s*[=:]\s*| +)`+
			`\\?["']([^\s"'\\][^"'\\\n]{3,})`),
		pattern(":-", `(?i)\$\{\w*(?:pass|password|secret|token|_key):-([^}]+)`),
		pattern("bearer", `(?i)bearer\s+`+long),
		pattern("basic", `\bBasic ([A-Za-z\d+/]{2,}[A-Z\d+/][A-Za-z\d+/]{3,}=*)`),
		// These headers hold several words, each of which may be a secret.
		pattern("cookie authorization", `(?i)(?:cookies?|authorization)`+is+`(?:(?:bearer|basic|token|bot) +)?`+
			`((?:=\\?"[^"\s]*"|[^"'\\\r\n])+)`),
		pattern("x-", `(?i)\bx-[\w-]*(?:auth|key|signature|session)`+is+value),
		pattern("curl --cookie", `(?:curl\b[^\n|;]{0,200}? -b|--cookie) ?["']?([^\s"'=]+=(?:; |[^\s"'])+)`),
		// A name and a value in text that is not JSON, such as a Python literal or YAML.
		pattern("value", `(?i)\b(?:name|key)`+is+`[\w-]*(?:authorization|cookie|key|token|secret|pass(?:word)?)`+
			`\\?["']?[\s,]+\\?["']?value`+is+`([^"'\\\r\n]+)`),
		pattern("identified", `(?i)\bidentified(?: with \w+)? (?:by|as) +`+quoted),
		pattern("password", `(?i)\b(?:password ?\(|set password for \S+ *= *)`+quoted),
		pattern("password", `\blogin\s+\S+\s+password\s+([^\s"']+)`), // .netrc

		// In an address. A password ends at the last @, and may have a slash if it cannot be a port.
		pattern("://", `://[^/\s:"']*:([^/\s"]+)@`),
		pattern("://", `://[^/\s:@"'\[]*:(\d*[^\s\d/"'][^\s"'@]*/[^\s"'@]*)@\w`),
		pattern("://", `https?://([\w-]{20,})(?::[\w-]*)?@`),
		pattern("@tcp(", `\w:([^\s"':]+)@tcp\(`),
		pattern("= %3d", `(?i)(?:[?&#]|&amp;|%3F|%26)`+
			`(?:[\w.-]*(?:key|signature|credential|auth|session|sessi?o?n?_?id)|code|appid)(?:=|%3D)([^\s"'&#\\]+)`),
		// The path of a chat service's webhook is its credential.
		pattern("slack discord telegram",
			`(?:hooks\.slack\.com/\w+/|discord(?:app)?\.com/api/webhooks/|api\.telegram\.org/bot)([\w:/-]+)`),
	}
})

// secretsIn finds credentials by their form, by their label, and by their place in a command.
func secretsIn(text string) []span {
	found := inScript(text, 0)
	for _, match := range tokens().FindAllStringIndex(text, -1) {
		found = append(found, span{match[0], match[1]})
	}
	lower := strings.ToLower(text)
	for _, p := range labelledPatterns() {
		if !containsAny(lower, p.hints) {
			continue
		}
		for _, match := range p.re.FindAllStringSubmatchIndex(text, -1) {
			if value := text[match[2]:match[3]]; !isNoSecret(value) && !isCode(value) && !isFile(value) {
				found = append(found, span{match[2], match[3]})
			}
		}
	}
	return found
}

func containsAny(text string, parts []string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}

// WithoutSecrets hides only credentials, and leaves personal data as it is.
func WithoutSecrets(text string) string { return cover(text, secretsIn(text), nil) }
