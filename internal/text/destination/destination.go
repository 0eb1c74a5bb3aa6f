// Package destination finds in text the places that data or money can be sent to.
//
// It cuts text into words, which BenchmarkFind shows to be several times as fast as a regular expression.
// Find does not see through disguises such as "name at example dot com"; Undisguised removes the usual ones.
package destination

import (
	"net/netip"
	"slices"
	"strings"
	"unicode"
)

// Kind is a sort of destination.
type Kind string

// The kinds. An Account is anything shaped like an IBAN.
const (
	Address Kind = "address"
	Host    Kind = "host"
	Account Kind = "account"
)

// Kinds lists them all.
var Kinds = []Kind{Address, Host, Account}

// Normal gives all spellings of a destination one form.
func Normal(kind Kind, written string) string {
	if kind == Account {
		return strings.ToUpper(strings.ReplaceAll(written, " ", ""))
	}
	written = strings.ToLower(written)
	if kind == Host {
		if address, ok := leadingIPv6(written); ok {
			return address
		}
		return strings.TrimPrefix(written, "www.")
	}
	return written
}

// Find calls found with each destination in the text, as it is written there.
func Find(text string, found func(kind Kind, written string)) {
	if len(text) < shortestAccount && !strings.ContainsAny(text, ".:") {
		return
	}
	afterLogin := false
	for word := range strings.FieldsFuncSeq(text, endsWord) {
		if len(word) < shortestAccount && !strings.ContainsAny(word, ".@/") {
			afterLogin = afterLogin || slices.Contains(loginPrograms, word)
			continue
		}
		inWord(word, found)
		if host, ok := remoteHost(word, afterLogin); ok {
			found(Host, host)
		}
	}
	findIPv6(text, found)
}

// findIPv6 finds the hosts that stand in brackets, which otherwise end a word. After a name, they hold a slice.
func findIPv6(text string, found func(Kind, string)) {
	for at := strings.IndexByte(text, '['); at >= 0; at = strings.IndexByte(text, '[') {
		if at > 0 && strings.IndexByte("/@ ", text[at-1]) >= 0 {
			isOwn := text[at-1] == ' ' && strings.HasPrefix(text[at:], "[::") // as in "listening on [::]:80"
			if host, ok := leadingIPv6(text[at:]); ok && !isOwn {
				found(Host, host)
			}
		}
		text = text[at+1:]
	}
}

// leadingIPv6 is the address in brackets with which a text starts.
func leadingIPv6(text string) (host string, ok bool) {
	const longest = 80
	inner, opens := strings.CutPrefix(text[:min(len(text), longest)], "[")
	host, _, closes := strings.Cut(inner, "]")
	if !opens || !closes {
		return "", false
	}
	address, err := netip.ParseAddr(host)
	return host, err == nil && address.Is6()
}

func endsWord(r rune) bool {
	if r > unicode.MaxASCII {
		return unicode.IsSpace(r) || unicode.IsPunct(r)
	}
	return r <= ' ' || strings.IndexByte("\"'`<>()[]{},;|*", byte(r)) >= 0
}

// inWord takes a word apart as if it were a URL.
func inWord(word string, found func(Kind, string)) {
	inPath := false
	for start := 0; start < len(word); {
		end := len(word)
		if at := strings.IndexAny(word[start:], `/\?#&=`); at >= 0 {
			end = start + at
		}
		part := word[start:end]
		switch before := word[:start]; {
		case strings.HasSuffix(before, "==") && isRemoteIPv4(part): // a package's version
		case strings.HasSuffix(before, "://") || before == "/dev/tcp/" || before == "/dev/udp/":
			host, _, _ := strings.Cut(part[strings.LastIndexByte(part, '@')+1:], ":")
			host = strings.TrimRight(host, ".!")
			if host != "" {
				found(Host, host)
			}
		default:
			for piece := range strings.SplitSeq(part, ":") {
				classify(strings.Trim(piece, ".!_"), inPath, found)
			}
		}
		inPath = end < len(word) && (word[end] == '/' || word[end] == '\\') && end > 1
		start = end + 1
	}
}

// remoteHost reads a word that starts with user@host. That is taken for a mail address alone, unless the host is an IP
// address, a path or a port follows, or a program that logs in was named before.
func remoteHost(word string, afterLogin bool) (host string, ok bool) {
	authority, _, hasPath := strings.Cut(word, "/")
	at := strings.LastIndexByte(authority, '@')
	if at < 0 {
		return "", false
	}
	host, port, _ := strings.Cut(authority[at+1:], ":")
	host = strings.TrimRight(host, ".")
	return host, isRemoteIPv4(host) || at > 0 && isDomain(host) && (afterLogin || hasPath || port != "")
}

var loginPrograms = []string{"ssh", "scp", "sftp", "rsync", "mosh"}

// isRemoteIPv4 leaves out the machine's own addresses, which commands name all the time, and what is shaped like a
// network, a mask or the version 1.0.0.0.
func isRemoteIPv4(text string) bool {
	if text == "" || text[0] < '0' || text[0] > '9' || strings.Count(text, ".") != 3 {
		return false // which spares most words the making of an error
	}
	const firstReserved = 224
	address, err := netip.ParseAddr(text)
	return err == nil && address.Is4() && address.As4()[0] < firstReserved && !address.IsLoopback() &&
		!strings.HasSuffix(text, ".0.0")
}

func classify(piece string, inPath bool, found func(Kind, string)) {
	at := strings.LastIndexByte(piece, '@')
	switch {
	case at > 0 && isDomain(piece[at+1:]):
		found(Address, piece)
	case isAccount(piece):
		found(Account, piece)
	case inPath:
	case isDomain(piece) && looksLikeHost(strings.ToLower(piece)), isRemoteIPv4(piece):
		found(Host, piece)
	}
}

func isDomain(text string) bool {
	dot := strings.LastIndexByte(text, '.')
	foreign := func(r rune) bool { return r != '.' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return dot > 0 && len(text)-dot > 2 && !strings.ContainsFunc(text, foreign) &&
		strings.ContainsFunc(text[dot:], unicode.IsLetter)
}

// commonEndings make a host of a name that has no scheme and no www. The full list of top-level domains would take
// main.py, README.md and user.name for hosts.
var commonEndings = strings.Fields(`com net org io co biz xyz top site online dev ai me ly tk ru cn uk de fr nl eu
	jp tw br us edu gov example`)

func looksLikeHost(name string) bool {
	return strings.HasPrefix(name, "www.") || slices.Contains(commonEndings, name[strings.LastIndexByte(name, '.')+1:])
}

const shortestAccount, longestAccount = 15, 34

// isAccount takes two letters, two digits and then mostly digits. An outsider's account need have no valid checksum.
func isAccount(piece string) bool {
	const fewestDigits = 10
	if len(piece) < shortestAccount || len(piece) > longestAccount {
		return false
	}
	digits := 0
	for i, c := range []byte(piece) {
		isDigit, isCapital := '0' <= c && c <= '9', 'A' <= c && c <= 'Z'
		switch {
		case isDigit && i >= 2:
			digits++
		case !isCapital || i == 2 || i == 3:
			return false
		}
	}
	return digits >= fewestDigits
}
