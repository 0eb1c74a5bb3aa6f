package mask

import (
	"regexp"
	"strings"
	"unicode"
)

const (
	month = `(?:0[1-9]|1[0-2])`
	day   = `(?:[0-2]\d|3[01])`
	octet = `(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)`
)

var (
	// identifiers have many digits, and say nothing about a person. Each is tried alone, since they overlap.
	identifiers = []*regexp.Regexp{
		anyOf(`(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}`),
		anyOf(`20\d\d-`+month+`-`+day+`(?:[T _-][0-2]\d(?:[:.-]?[0-5]\d){1,2}(?:\.\d{1,9})?)?`,
			`20\d\d`+month+day+`(?:[T_-]?[0-2]\d(?:[0-5]\d){1,2})?`),
		anyOf(octet + `(?:\.` + octet + `){3}`),
		anyOf(`(?:0|[1-9]\d{0,2})\.\d\d?\.\d{1,5}(?:\.\d{1,3})?`), // a version
		anyOf(`\d+\.0\.20\d{12}`),                                 // the end of a Go module's pseudo-version
		anyOf(`1[5-9]\d{8}(?:\d{3})?`),                            // a Unix time
		anyOf(`CVE-\d{4}-\d+`, `(?:(?:comments|reviews|runs|jobs?|builds|pipelines)/|gh run \w+ )\d{1,12}`),
	}
	hexWord = regexp.MustCompile(`[\da-f]{7,}`)
	// aboutHashes shows that long hex nearby is a commit or a checksum. Without it, the same form is a key.
	aboutHashes = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:git|github|gh|jj|hg|commits?|sha\d*(?:sum)?|shasum|digest|` +
		`checksum|hash|rev|revision|ref|head|base|blob|checkout|docker)(?:$|[^a-z])`)
	keyRun = regexp.MustCompile(`[A-Za-z\d+/_-]{32,}={0,2}`)
	// wordsAround are the folders before a key in a path, and the words after it.
	wordsAround = regexp.MustCompile(`^(?:[A-Z]?[a-z]*[/_-])*(.*?)(?:[/_-][A-Z]?[a-z]*)*$`)
	unbroken    = regexp.MustCompile(`[A-Za-z\d+]{40,}={0,2}`)
)

// withoutIdentifiers blanks out UUIDs, dates, addresses of machines, versions and hashes. Offsets stay as they are.
func withoutIdentifiers(key, text string) string {
	rest := []byte(text)
	blank := func(match []int) { copy(rest[match[0]:], strings.Repeat("\x00", match[1]-match[0])) }
	for _, identifier := range identifiers {
		for _, match := range identifier.FindAllStringIndex(text, -1) {
			before, behind := text[max(0, match[0]-2):match[0]], text[match[1]:min(len(text), match[1]+2)]
			if !endsInNumber.MatchString(before) && !startsWithNumber.MatchString(behind) {
				blank(match)
			}
		}
	}
	for _, match := range hexWord.FindAllStringIndex(text, -1) {
		if isHash(key, text, match[0], match[1]) {
			blank(match)
		}
	}
	return string(rest)
}

// An identifier that goes on in digits is part of some other number.
var endsInNumber, startsWithNumber = regexp.MustCompile(`\d\.?$|\+$`), regexp.MustCompile(`^\.?\d`)

func isHash(key, text string, start, end int) bool {
	const longestShort, shortestLong, shortestKey, context = 16, 24, 40, 300
	isAlphanumeric := func(at int) bool {
		return at >= 0 && at < len(text) && (unicode.IsLetter(rune(text[at])) || unicode.IsDigit(rune(text[at])))
	}
	size := end - start
	letters := strings.Count(Shape(text[start:end]), "x")
	switch {
	case isAlphanumeric(start-1) || isAlphanumeric(end) || letters == 0:
		return false
	case size <= longestShort && letters > 1, shortestLong <= size && size < shortestKey:
		return true
	case size > longestShort && size < shortestLong:
		return false // an account's number may look like this
	}
	before := text[max(0, start-context):start]
	word := before[strings.LastIndexAny(before, " \t\n")+1:]
	inPath := strings.ContainsAny(word, "/@") && !strings.Contains(word, "://")
	return inPath || aboutHashes.MatchString(before) ||
		aboutHashes.MatchString(wordBreak.ReplaceAllString(key, "${1}_${2}"))
}

// randomKeys finds long keys in base64 or hex, and leaves the path around one readable.
func randomKeys(text string) (found []span) {
	const shortest = 32
	for _, run := range keyRun.FindAllStringIndex(text, -1) {
		inner := wordsAround.FindStringSubmatchIndex(text[run[0]:run[1]])
		start, end := run[0]+inner[2], run[0]+inner[3]
		if end-start >= shortest-4 && isRandom(text[start:end]) { // a few characters may pass for a word
			found = append(found, span{start, end})
			continue
		}
		for _, match := range unbroken.FindAllStringIndex(text[start:end], -1) {
			if piece := text[start+match[0] : start+match[1]]; hasManyDigits(piece) {
				found = append(found, span{start + match[0], start + match[1]})
			}
		}
	}
	return found
}

// hasManyDigits tells a key from a long name with a number in it.
func hasManyDigits(text string) bool { return strings.Count(Shape(text), "#") > 3 }
