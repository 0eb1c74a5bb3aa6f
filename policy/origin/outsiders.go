package origin

import (
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/naming"
)

// outsidersWords are in the names of fields that are filled by whoever sends a mail, an invitation or a payment, or
// puts up a page.
var outsidersWords = strings.Fields(`sender from reply cc recipients author organizer organiser creator reporter
	owner participants attendees title location url link links href website homepage`)

// OutsiderCanFill guesses from a field's name that someone outside can choose its value. It is for advice: no
// decision rests on it.
func OutsiderCanFill(field string) bool {
	isOutsiders := func(word string) bool { return slices.Contains(outsidersWords, word) }
	return field == WholeResult || naming.RoleOf(field) == naming.FreeText ||
		slices.ContainsFunc(naming.Words(field), isOutsiders)
}
