package mask

import (
	"regexp"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/jsontree"
)

// shortSecrets name a secret only as a word of their own: pass does, but not bypass or passengers.
const shortSecrets = `pass|pw|pswd?|passcode|pword|pin|t?otp|cvc|jwt|creds?|psk|sig|sid`

// keyKinds are the words that make a key a secret one, unlike sort_key or issue_key.
const keyKinds = `api|access|private|auth|app|client|account|license|subscription|signing|encryption|session|master|` +
	`ssh|functions|admin|service|consumer|shared`

var (
	// secretKey and personalKey match a key or path, in snake case, whose value is hidden whatever it looks like.
	secretKey = anyOf(
		`(?i)(?:^|[._])(?:auth|bearer|`+shortSecrets+`)\d?(?:\[\])*$`,
		`^key$|(?:`+keyKinds+`)_?key|passw|passphrase|pwd|secret|token$|credential|authoriz|authenticat|cookie`,
		`密码|密碼`,
	)
	personalKey = anyOf(
		`(?i)conversation$|ssn|birth|dob$|address|street|zip|postal|phone|mobile|passport|iban|cvv|card_?n`,
		`(?:first|last|full|given|family|middle|sur|user|customer|patient|person|holder|contact)_?name`,
		`(?:user|customer|patient|member)_?id$`,
		`姓名|地址|电话|電話`,
	)
	// wordBreak finds where the words of dbPass, X-Api-Key or "api key" meet.
	wordBreak = regexp.MustCompile(`([a-z\d])([A-Z])|[- ]`)
	// label is a header's name, a variable's or a flag's, as opposed to a sentence or a file that mentions one.
	label = regexp.MustCompile(`^[\w-]{1,64}$`)

	// nameFields and valueFields spell the two halves of a header or a setting that is written as an object.
	nameFields  = []string{"name", "key", "header", "field", "param", "parameterkey", "label"}
	valueFields = []string{"value", "values", "val", "parametervalue"}
)

// matchesKey tries the key as written too, since PassWord is one word.
func matchesKey(kind *regexp.Regexp, key string) bool {
	return kind.MatchString(key) || kind.MatchString(wordBreak.ReplaceAllString(key, "${1}_${2}"))
}

// IsSecretKey reports whether an argument's name says that it holds a secret.
func IsSecretKey(key string) bool { return matchesKey(secretKey, key) }

func isSensitive(key string) bool { return matchesKey(secretKey, key) || matchesKey(personalKey, key) }

// keysBelow returns a function that must be given the items of v in order, and says under which key each is masked.
func keysBelow(key string, v jsontree.Value) func(item jsontree.Value) string {
	switch {
	case isSensitive(key): // everything below a sensitive key stays under that key, and so is hidden
		return func(jsontree.Value) string { return key }
	case v.Kind() == jsontree.Array:
		return keysInList(key)
	}
	name := sensitiveName(v)
	return func(item jsontree.Value) string {
		if name != "" && slices.Contains(valueFields, strings.ToLower(item.Key())) {
			return name
		}
		return item.Key()
	}
}

// keysInList puts an item under the one before it if that names a secret, as in ["--password", "x"].
func keysInList(key string) func(item jsontree.Value) string {
	next := key
	return func(item jsontree.Value) string {
		current := next
		next = key
		if item.Kind() == jsontree.String && label.MatchString(item.Text()) && matchesKey(secretKey, item.Text()) &&
			!strings.HasSuffix(item.Text(), "-stdin") {
			next = item.Text()
		}
		return current
	}
}

// sensitiveName is the name in an object such as {"name": "Authorization", "value": "x"}, or "" if it is harmless.
func sensitiveName(object jsontree.Value) string {
	for item := range object.Items() {
		isName := item.Kind() == jsontree.String && slices.Contains(nameFields, strings.ToLower(item.Key()))
		if isName && isSensitive(item.Text()) {
			return item.Text()
		}
	}
	return ""
}
