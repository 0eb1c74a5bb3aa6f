package mask

import (
	"regexp"
	"strings"

	"github.com/woulddeny/woulddeny/internal/mask/detect"
)

var (
	email = regexp.MustCompile(`[\pL\pN._%+-]+(?:@|%40)[\pL\pN-]+(?:\.[\pL\pN-]+)+`)
	// notEmail is a package's version, an image's scale, or Git's user.
	notEmail    = regexp.MustCompile(`(?:@|%40)(?:v?\d+\.(?:\d|x\b)|\dx\.(?:png|jpg|webp)$)|^git@`)
	personsName = anyOf(`^(\p{Lu}[\pL'.-]+ ){1,2}\p{Lu}[\pL'-]+$`, `^\p{Han}{2,4}$`)

	// longNumber is an IBAN, or nine digits or more.
	longNumber = anyOf(`\b[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){2,7}[A-Z\d]{0,3}\b`, `\p{Nd}(?:[\s().-]{0,2}\p{Nd}){8,}[Xx]?`)
	// phoneInName takes only what stands alone as a number, so that ids and UUIDs stay whole.
	phoneInName = anyOf(`(?:\b|_)(?:\d{3}-\d\d-\d{4}|\d{3}[ .-]\d{3}[ .-]\d{4}|\d{4}(?:[ -]\d{4}){3})\b`,
		`\+\d{10,15}\b`)
	// numberInName takes a long id in hex whole, so that a run of digits within it is not taken for a card.
	numberInName = anyOf(`[\da-f]{24,}`, `\d{4}(?:[ ._]\d{4}){3}`, `\d{4}[ ._-]\d{6}[ ._-]\d{4,5}`, `\d+`)
)

func hideEmails(text string) string {
	if !strings.ContainsAny(text, "@%") {
		return text
	}
	return email.ReplaceAllStringFunc(text, func(match string) string {
		if notEmail.MatchString(match) {
			return match
		}
		return "[email]"
	})
}

// hideNumbers shapes long numbers, and keys that nothing labels. The key is the one that the text stands under.
func hideNumbers(key, text string) string {
	const shortest = 9
	if len(text) < shortest || !longNumber.MatchString(text) && !keyRun.MatchString(text) {
		return text
	}
	rest := withoutIdentifiers(key, text)
	found := randomKeys(rest)
	for _, match := range longNumber.FindAllStringIndex(rest, -1) {
		found = append(found, span{match[0], match[1]})
	}
	return cover(text, nil, found)
}

func hideNumbersInName(name string) string {
	return numberInName.ReplaceAllStringFunc(phoneInName.ReplaceAllStringFunc(name, Shape), func(number string) string {
		const longestCard = 19
		if len(number) <= longestCard && detect.IsCard(number) {
			return Shape(number)
		}
		return number
	})
}
