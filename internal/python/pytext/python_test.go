//go:build interop

package pytext_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/python/pytext"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/internal/text/glob"
)

func soup(r *rand.Rand, most int, parts ...string) string {
	var b strings.Builder
	for range r.IntN(most + 1) {
		b.WriteString(parts[r.IntN(len(parts))])
	}
	return b.String()
}

func randomJSON(r *rand.Rand, depth int) string {
	switch kind := r.IntN(5 + min(depth, 1)*3); kind {
	case 0:
		edges := []string{
			"null", "true", "false", "-0", "-0.0", "1E400", "123456789012345678901234567890",
			"1e15", "1e16", "0.0001", "0.00001",
		}
		return edges[r.IntN(len(edges))]
	case 1:
		return strconv.FormatFloat(r.NormFloat64()*math.Pow(10, float64(r.IntN(50)-25)), 'e', r.IntN(20), 64)
	case 2, 3, 4:
		return `"` + soup(r, 6, "a", "'", `\"`, `\\`, `\/`, `\n`, `\t`, `\b`, `\u0000`, "\x7f", "\u00a0", "\u00ad",
			"é", "中", `\u200b`, `\u2028`, `\ud83d`, `\ude00`, "\U000e0001", "\ue000", " ") + `"`
	default:
		items := make([]string, r.IntN(5))
		for i := range items {
			items[i] = randomJSON(r, depth-1)
			if kind > 5 {
				items[i] = `"` + soup(r, 2, "a", "b", `\u0061`, "'") + `" : ` + items[i]
			}
		}
		if kind > 5 {
			return "{ " + strings.Join(items, " ,\n") + "}"
		}
		return "[" + strings.Join(items, ",") + " ]"
	}
}

func agree[In any, Out comparable](t *testing.T, expression string, generate func(*rand.Rand) In, ours func(In) Out) {
	t.Helper()
	r := rand.New(rand.NewPCG(5, 6))
	inputs := make([]In, 30000)
	for i := range inputs {
		inputs[i] = generate(r)
	}
	var want []Out
	script := "import fnmatch, json, sys; json.dump([" + expression + " for x in json.load(sys.stdin)], sys.stdout)"
	testkit.Python(t, script, inputs, &want)
	for i, input := range inputs {
		if got := ours(input); got != want[i] {
			t.Fatalf("%#v: got %v, Python gives %v", input, got, want[i])
		}
	}
}

func TestInteropReprAgreesWithPython(t *testing.T) {
	agree(t, "repr(json.loads(x))", func(r *rand.Rand) string { return randomJSON(r, 3) },
		func(source string) string { return string(pytext.AppendRepr(nil, jsontree.Parse(source))) })
}

func TestInteropEqualAgreesWithPython(t *testing.T) {
	agree(t, "json.loads(x[0]) == json.loads(x[1])",
		func(r *rand.Rand) [2]string { return [2]string{randomJSON(r, 1), randomJSON(r, 1)} },
		func(x [2]string) bool { return pytext.Equal(jsontree.Parse(x[0]), jsontree.Parse(x[1])) })
}

func TestInteropLowerAgreesWithPython(t *testing.T) {
	agree(t, "x.lower()", func(r *rand.Rand) string {
		return soup(r, 6, "A", "Σ", "İ", "ẞ", "ǅ", " ", ".", "\u0301", "\u212a", "1")
	}, pytext.Lower)
}

func TestInteropGlobAgreesWithPython(t *testing.T) {
	agree(t, "fnmatch.fnmatchcase(x[1], x[0])", func(r *rand.Rand) [2]string {
		class := "[" + soup(r, 6, "a", "b", "c", "-", "-", "!", "^", "]", `\`, "&")
		pattern := soup(r, 2, "a", "*", "?", class, class+"]", class+"]")
		return [2]string{pattern, soup(r, 2, "a", "b", "c", "-", "!", "^", "]", "[", `\`, "\n")}
	}, func(x [2]string) bool { return glob.New(x[0]).Match(x[1]) })
}
