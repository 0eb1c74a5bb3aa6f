package protection

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/internal/text/naming"
)

// A toolName is a recorded name in the forms that patterns are compared with. Each meets many patterns.
type toolName struct {
	text, lower, squeezed string
	words                 []string
	// bare is the name without its server, if it has one.
	bare *toolName
	// tails are its later words, where the first may be a server's name as in github_delete_branch.
	tails []string
}

func nameOf(tool string) *toolName {
	n := &toolName{text: tool, lower: strings.ToLower(tool), squeezed: squeezed(tool), words: naming.Words(tool)}
	if bare := naming.Bare(tool); bare != tool {
		n.bare = nameOf(bare)
	}
	for i := 1; i < min(len(n.words), 3); i++ {
		if isPrefix(n.words[:i]) {
			n.tails = append(n.tails, strings.Join(n.words[i:], ""))
		}
	}
	return n
}

// A toolPattern is a rule's pattern in the forms that names are compared with.
type toolPattern struct {
	text            string
	lower, squeezed glob.Pattern
	// before and after are the texts around its first star, and literal their words, joined.
	before, after, literal string
	literalWords           int
	wild, hasSeveralParts  bool
	// bare is the pattern without its server, if it has one.
	bare *toolPattern
}

func (s *survey) patternOf(pattern string) *toolPattern {
	if p := s.patterns[pattern]; p != nil {
		return p
	}
	p := &toolPattern{text: pattern, lower: glob.New(strings.ToLower(pattern)), squeezed: glob.New(squeezed(pattern))}
	p.before, p.after, p.wild = strings.Cut(pattern, "*")
	words := naming.Words(p.before + p.after)
	p.literal, p.literalWords = strings.Join(words, ""), len(words)
	p.hasSeveralParts = len(naming.Words(pattern))+strings.Count(pattern, "*") > 1
	if bare := naming.Bare(pattern); bare != pattern && bare != "*" {
		p.bare = s.patternOf(bare)
	}
	s.patterns[pattern] = p
	return p
}

func (p *toolPattern) nearlyMatches(name *toolName) bool {
	return p.isLike(name) || name.bare != nil && p.isLike(name.bare) || p.bare != nil && p.bare.isLike(name) ||
		p.hasSeveralParts && slices.ContainsFunc(name.tails, p.squeezed.Match)
}

// isPrefix reports whether words may be a server's name, and not the start of the tool's own as in get_delete_log.
func isPrefix(words []string) bool { return !naming.OnlyReads(strings.Join(words, "_")) }

var separators = strings.NewReplacer("_", "", "-", "", " ", "", ".", "")

func squeezed(name string) string { return separators.Replace(strings.ToLower(name)) }

// isLike allows for letter case, separators, and an edit or two, by the length of the name.
func (p *toolPattern) isLike(name *toolName) bool {
	switch {
	case !p.wild:
		return fewEditsApart(p.squeezed.String(), name.squeezed)
	case p.lower.Match(name.lower):
		return true
	case strings.Trim(p.after, "*") != "" && strings.Trim(p.before, "*") != "":
		return p.squeezed.Match(name.squeezed)
	}
	// Compare the pattern's one literal part with as many whole words at that end of the name, or anywhere.
	for at, end := 0, p.literalWords; at < end && end <= len(name.words); at, end = at+1, end+1 {
		placed := (p.before == "" || at == 0) && (strings.HasSuffix(p.text, "*") || end == len(name.words))
		if placed && fewEditsApart(p.literal, strings.Join(name.words[at:end], "")) {
			return true
		}
	}
	return false
}

func fewEditsApart(written, recorded string) bool {
	const shortestForOneEdit, shortestForTwo, longest = 4, 7, 200
	edits := 0
	switch size := max(len(written), len(recorded)); {
	case size > longest:
	case size >= shortestForTwo:
		edits = 2
	case size >= shortestForOneEdit:
		edits = 1
	}
	if written == recorded || edits == 0 || max(len(written)-len(recorded), len(recorded)-len(written)) > edits {
		return written == recorded
	}
	distance := levenshtein.ComputeDistance(written, recorded)
	return distance <= edits || distance == 2 && sameLetters(written, recorded) // two that have changed places
}

func sameLetters(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}
