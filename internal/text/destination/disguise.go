package destination

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

var (
	bracketed = regexp.MustCompile(`(?i) ?[\[({](at|dot|@|\.)[\])}] ?|%40|%2e`)
	spoken    = regexp.MustCompile(`(?i)\b[\w.+-]+(?: dot [\w-]+)*(?: at [\w.-]+)?(?: dot [\w-]+)+`)
	spokenGap = regexp.MustCompile(`(?i) (at|dot) `)
	grouped   = regexp.MustCompile(`\b[A-Z]{2}\d\d(?:[ -][A-Z\d]{4}){2,7}(?:[ -][A-Z\d]{1,3})?\b`)
	joinGroup = strings.NewReplacer(" ", "", "-", "")
)

// Undisguised rewrites the usual other spellings of a destination so that Find sees them: "name [at] example dot com",
// percent escapes, wide and invisible characters, and accounts in groups of four.
func Undisguised(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		text = strings.Map(visible, norm.NFKC.String(text))
	}
	hasBrackets, hasWords, hasGroups := signsOfDisguise(text)
	if hasBrackets {
		text = bracketed.ReplaceAllStringFunc(text, separator)
	}
	if hasWords {
		text = spoken.ReplaceAllStringFunc(text, func(name string) string {
			return spokenGap.ReplaceAllStringFunc(name, separator)
		})
	}
	if hasGroups {
		text = grouped.ReplaceAllStringFunc(text, joinGroup.Replace)
	}
	return text
}

// LowerCaseAccounts finds the accounts in groups that Undisguised leaves, since in any text they could be plain words.
func LowerCaseAccounts(text string, found func(normal string)) {
	upper := strings.ToUpper(text)
	if _, _, hasGroups := signsOfDisguise(upper); !hasGroups {
		return
	}
	for _, groups := range grouped.FindAllString(upper, -1) {
		// A short word may have passed for the last group.
		for _, written := range []string{groups, groups[:strings.LastIndexAny(groups, " -")]} {
			if account := joinGroup.Replace(written); isAccount(account) {
				found(account)
			}
		}
	}
}

func visible(r rune) rune {
	if unicode.Is(unicode.Cf, r) {
		return -1
	}
	return r
}

func separator(spelt string) string {
	if strings.ContainsAny(spelt, "aA@4") {
		return "@"
	}
	return "."
}

// signsOfDisguise spares most texts the regular expressions, which are slow.
func signsOfDisguise(text string) (brackets, words, groups bool) {
	follows := func(at int, word string) bool {
		return at+len(word) <= len(text) && strings.EqualFold(text[at:at+len(word)], word)
	}
	isDigit := func(c byte) bool { return '0' <= c && c <= '9' }
	for i := range len(text) {
		switch text[i] {
		case '[', '(', '{':
			brackets = brackets || follows(i+1, "at") || follows(i+1, "dot") || follows(i+1, "@") || follows(i+1, ".")
		case '%':
			brackets = brackets || follows(i+1, "40") || follows(i+1, "2e")
		case ' ', '-':
			words = words || follows(i, " dot ")
			groups = groups || i >= 4 && isDigit(text[i-1]) && isDigit(text[i-2]) && unicode.IsUpper(rune(text[i-3]))
		}
	}
	return brackets, words, groups
}

// Whole reports whether a text is one destination and nothing else: an address, with or without a name before it in
// the form "Ann <ann@example.com>", an account, or a URL, which may lack its scheme.
func Whole(text string) (kind Kind, normal string, ok bool) {
	const longest = 2000
	text = strings.TrimSpace(text)
	if len(text) > longest {
		return "", "", false
	}
	if name, rest, found := strings.Cut(text, "<"); found && !strings.ContainsAny(name, "@/:") {
		text = strings.TrimSuffix(rest, ">")
	}
	if len(text) >= shortestAccount && len(text) < 2*longestAccount {
		if account := strings.ToUpper(joinGroup.Replace(text)); isAccount(account) {
			return Account, account, true
		}
	}
	if text == "" || strings.ContainsFunc(text, unicode.IsSpace) {
		return "", "", false
	}
	text = strings.TrimPrefix(text, "mailto:")
	user, domain, hasUser := strings.Cut(text, "@")
	if hasUser && user != "" && isDomain(domain) && !strings.ContainsAny(user, `/\:?#,;`) {
		return Address, Normal(Address, text), true
	}
	return hostOf(text)
}

func hostOf(url string) (kind Kind, normal string, ok bool) {
	scheme, rest, hasScheme := strings.Cut(url, "://")
	if hasScheme = hasScheme && !strings.ContainsAny(scheme, `./\?#`); !hasScheme {
		rest = url
	}
	if end := strings.IndexAny(rest, `/\?#`); end >= 0 {
		rest = rest[:end]
	}
	if hasScheme {
		rest = rest[strings.LastIndexByte(rest, '@')+1:]
	}
	if strings.Contains(rest, "@") {
		return "", "", false
	}
	if host, ok := leadingIPv6(rest); ok {
		return Host, Normal(Host, host), true
	}
	host, _, _ := strings.Cut(rest, ":")
	host = strings.TrimRight(host, ".")
	if isDomain(host) || isRemoteIPv4(host) || hasScheme && host != "" {
		return Host, Normal(Host, host), true
	}
	return "", "", false
}
