package origin

import (
	"hash/maphash"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// wordsOf yields the runs of letters and digits. In scripts that have no spaces, each character is a word.
func wordsOf(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := -1
		for i, r := range text {
			alone := isWordAlone(r)
			inWord := !alone && (unicode.IsLetter(r) || unicode.IsDigit(r)) || joinsDigits(text, i)
			if inWord && start < 0 {
				start = i
			}
			if !inWord && start >= 0 {
				if !yield(text[start:i]) {
					return
				}
				start = -1
			}
			if alone && !yield(string(r)) {
				return
			}
		}
		if start >= 0 {
			yield(text[start:])
		}
	}
}

// setApart puts a space between ASCII and a script that is written without one there, as in 发给bob@example.com.
// It is not for a call's own destinations, since a host's name may mix those scripts.
func setApart(text string) string {
	if !strings.ContainsFunc(text, touchesWords) {
		return text
	}
	var spaced strings.Builder
	last := ' '
	for _, r := range text {
		if touchesWords(last) && r < utf8.RuneSelf || last < utf8.RuneSelf && touchesWords(r) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(r)
		last = r
	}
	return spaced.String()
}

func touchesWords(r rune) bool {
	return isWordAlone(r) || r >= utf8.RuneSelf && unicode.Is(unicode.Hangul, r)
}

func isWordAlone(r rune) bool {
	return r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// joinsDigits keeps a time, a date or an amount in one word, so that 11:30 does not have the id 11.
func joinsDigits(text string, at int) bool {
	isDigit := func(at int) bool { return at >= 0 && at < len(text) && '0' <= text[at] && text[at] <= '9' }
	return isDigit(at-1) && isDigit(at+1) && strings.IndexByte(":-./", text[at]) >= 0
}

// seed keeps anyone from making two words that hash alike. No hash is ever saved.
var seed = maphash.MakeSeed()

func appendWords(hashes []uint64, text string) []uint64 {
	for word := range wordsOf(strings.ToLower(text)) {
		hashes = append(hashes, maphash.String(seed, word))
	}
	return hashes
}

// phrases finds a run of words in the texts that it was given. A search goes through the places of the run's rarest
// word, not through the texts. The zero value has no text.
type phrases struct {
	words []uint64
	// next has, for each word, the position of its next occurrence, or 0.
	next   []int32
	chains map[uint64]chain
	texts  []span
	known  map[uint64]bool
}

// A chain is the occurrences of one word.
type chain struct{ first, last, count int32 }

// A span is one text's words.
type span struct {
	start, end int
	from       spot
}

// add passes over a text that it has had before, since only the first place counts.
func (p *phrases) add(text string, from spot) {
	if p.chains == nil {
		p.chains, p.known = map[uint64]chain{}, map[uint64]bool{}
	}
	key := maphash.String(seed, text)
	if p.known[key] {
		return
	}
	p.known[key] = true
	start := len(p.words)
	p.words = appendWords(p.words, text)
	p.texts = append(p.texts, span{start, len(p.words), from})
	for at := start; at < len(p.words); at++ {
		c := p.chains[p.words[at]]
		if c.count == 0 {
			c.first = int32(at)
		} else {
			p.next[c.last] = int32(at)
		}
		c.last, c.count = int32(at), c.count+1
		p.chains[p.words[at]], p.next = c, append(p.next, 0)
	}
}

// first finds the earliest text that has the words of a phrase, and that many more.
func (p *phrases) first(phrase string, more int) (from spot, found bool) {
	if len(p.words) == 0 {
		return from, false
	}
	var buffer [mostWords]uint64
	words := appendWords(buffer[:0], phrase)
	var rarest chain
	offset := 0
	for i, word := range words {
		if c := p.chains[word]; i == 0 || c.count < rarest.count {
			rarest, offset = c, i
		}
	}
	for at, left := rarest.first, rarest.count; left > 0; at, left = p.next[at], left-1 {
		start := int(at) - offset
		end := start + len(words)
		if start < 0 || end > len(p.words) || !slices.Equal(p.words[start:end], words) {
			continue
		}
		n, _ := slices.BinarySearchFunc(p.texts, start, func(s span, start int) int { return s.end - 1 - start })
		if text := p.texts[n]; end <= text.end && text.end-text.start >= len(words)+more {
			return text.from, true
		}
	}
	return from, false
}
