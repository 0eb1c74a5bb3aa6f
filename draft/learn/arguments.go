package learn

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/naming"
)

const (
	// fewestTasks is the least evidence for a rule on an argument.
	fewestTasks  = 8
	mostNovelty  = 0.1
	longestValue = 80
)

// An argument is what one of a tool's arguments held.
type argument struct {
	role naming.Role
	// values has strings and ids, as YAML. It is open for an argument that holds anything else.
	values set
	// numbers has the other numbers. notNumber and negative guard the range, and escape a path.
	numbers                     numbers
	notNumber, negative, escape guard
	quotes                      quotes
}

func newArgument(path string, writes bool, level Level) *argument {
	a := &argument{role: naming.RoleOf(path)}
	unlistable := a.role == naming.FreeText || a.role == naming.Command || a.role == naming.Moment
	nested := strings.ContainsAny(path, ".[") // arg_validation reads only the top level
	if !writes || unlistable || nested || mask.IsSecretKey(path) || level.tasksPerValue == 0 {
		a.values.giveUp()
	}
	return a
}

const escapePattern = `(^|[/\\])\.\.([/\\]|$)`

var (
	escapes   = regexp.MustCompile(escapePattern)
	startsDay = regexp.MustCompile(`^\d{4}-\d\d-\d\d`)
	masker    = mask.Default()
)

func (a *argument) add(f field, u use, level Level) {
	if f.quoted != nil {
		a.quotes.add(*f.quoted, u)
	}
	if a.role == naming.Path {
		a.numbers.see(u)
		if strings.Contains(f.text, "..") && escapes.MatchString(f.text) {
			a.escape.breach(u)
		}
	}
	isNumber := f.kind == jsontree.Int || f.kind == jsontree.Float
	if a.role == naming.Other {
		a.addNumber(f.text, u)
	}
	switch {
	case a.values.open:
	case f.kind == jsontree.Int && a.role == naming.Identifier && isListable(f.text):
		a.values.add(f.text, u, level.mostValues)
	case isNumber || f.kind != jsontree.String || len(f.destinations) > 0 || len(f.text) > longestValue:
		a.values.giveUp()
	default:
		quoted := strconv.Quote(f.text)
		if a.values.values[quoted] == nil && !isListable(f.text) {
			a.values.giveUp()
		}
		a.values.add(quoted, u, level.mostValues)
	}
}

// isListable is false for a date, and for what a report would mask.
func isListable(text string) bool { return !startsDay.MatchString(text) && masker.Text(text) == text }

func (a *argument) addNumber(text string, u use) {
	if len(a.notNumber.breaches.tasks) > 1 {
		return
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		a.notNumber.breach(u)
		return
	}
	if n < 0 {
		a.negative.breach(u)
	}
	a.numbers.add(n, u)
}

// numbers follows the largest number of the task that has the largest, and of the next such task.
type numbers struct {
	tasks             map[int64]bool
	largest, runnerUp float64
	top               int64
	// ofTop has the top task's numbers since it took the lead.
	ofTop map[use]float64
}

func (n *numbers) see(u use) {
	if n.tasks == nil {
		n.tasks, n.ofTop = map[int64]bool{}, map[use]float64{}
	}
	if len(n.tasks) < mostTasks {
		n.tasks[u.task] = true
	}
}

func (n *numbers) add(number float64, u use) {
	n.see(u)
	if u.task != n.top && number > n.largest {
		n.runnerUp, n.top = n.largest, u.task
		clear(n.ofTop)
	}
	if u.task != n.top {
		n.runnerUp = max(n.runnerUp, number)
		return
	}
	n.largest = max(n.largest, number)
	n.ofTop[u] = max(n.ofTop[u], number)
}

// ceiling is the top of the range, or 0 if there is to be none.
func (a *argument) ceiling(t *traffic, level Level) float64 {
	const largestAmount = 1e8 // anything larger is more likely an id or a time, or a secret
	n := a.numbers
	if level.headroom == 0 || len(n.tasks) < fewestTasks || n.largest <= 0 || !a.notNumber.holds(t) {
		return 0
	}
	for u, number := range n.ofTop {
		if number > roundUp(n.runnerUp*level.headroom) {
			t.depend(u)
		}
	}
	if n.largest > largestAmount {
		return 0
	}
	return roundUp(n.largest * level.headroom)
}

// roundUp keeps one digit, so that the file does not tell the number.
func roundUp(number float64) float64 {
	if number <= 0 {
		return 0
	}
	exponent := math.Floor(math.Log10(number))
	digit := math.Ceil(number / math.Pow(10, exponent))
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%ve%v", digit, exponent), 64) // exact, unlike a product
	return rounded
}

// closes asks for many tasks per value, and not only for few novel ones: where tasks are run several times, every
// order id has a second task, and the next task still brings a new one.
func (l Level) closes(s shape) bool {
	return s.tasks >= fewestTasks && s.novelty() <= mostNovelty && s.values*l.tasksPerValue <= s.tasks
}
