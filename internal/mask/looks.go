package mask

import (
	"regexp"
	"strings"
	"unicode"
)

// What a name or a value looks like, in a command or in free text. These are stricter than the rules for the keys of
// a call's arguments, since a command has many words that only mention a secret.
var (
	// mayNameSecret spares most words the work below.
	mayNameSecret = regexp.MustCompile(`pass|pw|secret|token|key|auth|cred|pat|salt|otp|pin|jwt|psk|bearer|dsn|login`)
	// secretName matches a name in lower snake case.
	secretName = anyOf(
		`(?:passw(?:or)?d|passphrase|secret|token|credentials?|(?:`+keyKinds+`|secret|deploy|storage)_?key)(?:_?\d+)?$`,
		`(?:^|_)(?:pass|pw|auth|creds?|pat|salt|t?otp|jwt|psk|bearer|dsn)$`,
		`_pwd$|^pypi_token_|^github_oauth_|sonar_login$|(?:ssh|store|key|require|db|root|admin)pass$|masterauth$`,
		`(?:secret|token|password|key)_(?:key_base|string|value|b64|base64|hash|prod|dev|test|live|staging)$`,
	)
	// switchName is that of a flag without a value, or of a key that opens nothing.
	switchName = anyOf(`^(?:no|with|ask|show|use|skip|print|prompt|is|has|enable|disable)_|^set_credentials`,
		`(?:public|pub|sort|primary|foreign|partition|cache|issue|project|idempotency|object|s3)_key$`,
		`(?:page|next|continuation|starting|eos|bos|pad)_token$`)
	capitalKey   = regexp.MustCompile(`[A-Z\d]_KEY$`)
	notLetterRun = regexp.MustCompile(`[^a-z\d]+`)

	// standIn is a variable, a substitution, a wildcard or a blank to be filled in.
	standIn = anyOf("^(?:\\$[({]|\\{\\{|`|\\[secret\\])",
		`^(?:\$(?:[A-Z_][A-Z\d_]*|[a-z_]+|\d|env:\w+)|%\w+%|<[\w -]*>?|\{\w+\}|[.*…]*|-)[)}\]`+"`"+`]*$`,
		`(?i)^(?:true|false|null|nil|none|undefined|yes|no|on|off|[01]|str|string|bool|boolean|int|number)[)}\]]*$`)
	// code is a call, an index or a setting that a program reads.
	code = regexp.MustCompile(`^(?:[A-Za-z_]+\.)*[a-z_][A-Za-z_]{2,}(?:\([a-z_.]*(?:$|[)"', ])|\[(?:$|["']))|` +
		`^(?:process\.env|os|self|this|env|settings|config|secrets)\.[A-Za-z_.]+\)?$`)
	file = anyOf(`^(?:~|\.\.?|\$\w+|\$\{\w*\})/`, `^(?:/[a-z][a-z._-]+){2}`,
		`^[\w./-]+\.(?:pem|key|crt|json|txt|ya?ml|p12|pub|env|toml)$`)
	passwordCharacters = regexp.MustCompile(`^[A-Za-z\d][\w!@#%^&*+~$-]*$`)
	// mixedDigits are two numbers with letters between them, or a number beside a symbol.
	mixedDigits = regexp.MustCompile(`\d[A-Za-z]{2,}\d|\d[!@#%&]|[!@#%&]\w*\d`)
	// plainName is lower-case words with separators, as resources and branches are called.
	plainName = regexp.MustCompile(`^[a-z\d]+(?:[._:-][a-z\d]+)+$`)
)

// namesSecret reports whether a variable, a flag or a setting with this name holds a secret.
func namesSecret(name string) bool {
	const longestName = 200
	if len(name) > longestName || !mayNameSecret.MatchString(strings.ToLower(name)) {
		return false
	}
	snake := strings.ToLower(wordBreak.ReplaceAllString(name, "${1}_${2}"))
	snake = strings.Trim(notLetterRun.ReplaceAllString(snake, "_"), "_")
	return (secretName.MatchString(snake) || capitalKey.MatchString(name)) && !switchName.MatchString(snake)
}

// isNoSecret reports whether what stands in a secret's place only refers to one.
func isNoSecret(value string) bool { return standIn.MatchString(value) }

func isCode(value string) bool { return code.MatchString(value) }

func isFile(value string) bool { return file.MatchString(value) }

// looksLikePassword decides where a word's place leaves doubt.
func looksLikePassword(value string) bool {
	const shortest = 8
	return len(value) >= shortest && strings.ContainsFunc(value, unicode.IsDigit) &&
		strings.ContainsFunc(value, unicode.IsLetter) && !strings.ContainsAny(value, " \n") &&
		!plainName.MatchString(value) && !isFile(value) && (!strings.Contains(value, "/") || isRandom(value))
}

// looksGenerated is stricter: small letters and capitals, mixed with digits as names seldom are.
func looksGenerated(value string) bool {
	if !looksLikePassword(value) || !passwordCharacters.MatchString(value) || strings.ToLower(value) == value ||
		strings.ToUpper(value) == value {
		return false
	}
	const longEnough = 14
	return mixedDigits.MatchString(value) || len(value) >= longEnough && isRandom(value)
}

// isRandom tells base64 from words, however they are joined: it has as many capitals as small letters, and changes
// between them and digits every two or three characters.
func isRandom(text string) bool {
	var capitals, small, pieces int
	previous := ' '
	for _, r := range text {
		kind := ' '
		switch {
		case unicode.IsUpper(r):
			kind = 'A'
			capitals++
		case unicode.IsLower(r):
			kind = 'a'
			small++
		case unicode.IsDigit(r):
			kind = '0'
		}
		continuesWord := previous == 'A' && kind == 'a'
		if kind != ' ' && kind != previous && !continuesWord {
			pieces++
		}
		previous = kind
	}
	const leastShare, longestPiece = 0.15, 3.8
	size := float64(len(text))
	return float64(min(capitals, small)) >= leastShare*size && size <= longestPiece*float64(pieces)
}
