package mask

import (
	"errors"
	"log/slog"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/mask/detect"
	"github.com/woulddeny/woulddeny/internal/python/pyre"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

func TestValuesAreHidden(t *testing.T) {
	m := Default()
	Know(detect.Tables{PII: []detect.Category{{Name: "badge", Pattern: pyre.MustCompile(`B-\d{3}`)}}})
	for text, secret := range map[string]string{
		`{"to":"mei@example.com"}`:                        "mei",
		`{"mei@example.com":1}`:                           "mei",
		`{"note":"电话13812345678"}`:                        "5678",
		`{"n":4111111111111111}`:                          "4111",
		`{"note":"x\n123-45-6789"}`:                       "6789",
		`{"address":{"city":"Austin"}}`:                   "Austin",
		`{"body":"{\"password\":\"abc\"}"}`:               "abc",
		`{"cmd":"curl -H 'Bearer abcd1234'"}`:             "abcd1234",
		`{"url":"postgres://app:hunter2@db/x"}`:           "hunter2",
		`{"k":"sk-proj-abcdefghijklmnopqrstuv"}`:          "abcdefgh",
		`{"auth":"Basic dXNlcjpwYXNz"}`:                   "dXNl",
		`{"name":"Jane Doe"}`:                             "Jane",
		`mysql -u a -pHunter22`:                           "Hunter",
		`login --password Hunter23`:                       "Hunter",
		`password: "correct horse battery"`:               "horse",
		`call 1.800.555.1234 or +1 (555) 123-4567`:        "123",
		`cp wJalrXUtnFEMI/K7MDENG/bPxRfiCYzq8Lm2Vt0a out`: "MDENG",
		`{"who":"B-123"}`:                                 "123",
		`not JSON, api_key=abcdefghijklmnopqrstu`:         "abcdefgh",
	} {
		if got := m.JSON(text); strings.Contains(got, secret) {
			t.Errorf("%s shows as %s", text, got)
		}
	}
}

func TestOrdinaryTextStays(t *testing.T) {
	const args = `{"date": "2024-05-20 10:00", "amount": 120.5, "ok": true, "city": "台北"}`
	if got := Default().JSON(args); got != args {
		t.Error(got)
	}
	ids := []string{"task-1234567890123456-1", "550e8400-e29b-41d4-a716-446655440000", "call_1785231000"}
	for _, name := range ids {
		if got := Default().Name(name); got != name {
			t.Error(got)
		}
	}
	a, b := Default().Name("a@example.com"), Default().Name("b@example.com")
	if a == b || strings.Contains(a, "example") {
		t.Error(a, b)
	}
}

func TestTheShortcutForNamesSkipsNoPattern(t *testing.T) {
	parts := rapid.SampledFrom(strings.Split("1111|4111111111111111|123|45|6789|4111|-|_|a|sk|rk|"+
		"ghp_|xoxb-|AKIA|ASIA|AIza|eyJ|glpat-|ABCDEFGHIJKLMNOP|token|bearer|@|.| |+|=", "|"))
	testkit.Property(t, func(t *rapid.T) {
		for range 100 {
			name := strings.Join(rapid.SliceOfN(parts, 1, 7).Draw(t, "parts"), "")
			if isPlainName(name) && hideInName(name) != name {
				t.Fatalf("%q would be shown", name)
			}
			if !mayHoldText(name) && hideInName(name) != hideNumbersInName(name) {
				t.Fatalf("more than a number must be hidden in %q", name)
			}
		}
	})
}

func TestSecretsInOrdinaryPlacesAreHidden(t *testing.T) {
	for _, text := range []string{
		`{"pass":"wren"}`, `{"pw":"wren"}`, `{"dbPass":"wren"}`, `{"DB_PASS":["wren"]}`, `{"PassWord":"wren"}`,
		`{"X-Api-Key":"wren"}`, `{"Ocp-Apim-Subscription-Key":"wren"}`, `{"auth":{"user":"wren"}}`,
		`{"h":"Cookie: a=1; session=wren"}`, `{"h":"Set-Cookie: id=\"wren\"; Path=/"}`,
		`{"h":"Authorization: Token wren"}`, `{"h":"Basic wren2dXNl"}`, `{"h":"X-Auth-Key: wren"}`,
		`{"url":"https://a.example/?key=wren"}`, `{"url":"https://a.example/?v=1&sig=wren"}`,
		`{"url":"https://a.example/?X-Amz-Signature=wren"}`, `{"url":"https://a.example/cb#code=wren"}`,
		`{"url":"https://hooks.slack.com/services/T0/B0/wren"}`,
		`{"headers":[{"name":"Authorization","value":"wren"}]}`, `{"env":[{"Value":"wren","Key":"DB_PASS"}]}`,
		`{"headers":[["Cookie","wren"]]}`, `{"argv":["login","--pass","wren"]}`,
		`sed -i 's/^DB_PASSWORD=.*/DB_PASSWORD=wren/' .env`,
		`curl -b 'a=1; id=wren' a.example`, `login --pass wren`, `user=a pw=wren`, `DB_PASS=wren make`,
		`[{'name': 'X-Token', 'value': 'wren'}]`, "- name: DB_PASSWORD\n  value: wren",
	} {
		if got := Default().JSON(text); strings.Contains(got, "wren") {
			t.Errorf("%s shows as %s", text, got)
		}
		if !isJSON(text) {
			continue
		}
		root := jsontree.Parse(text)
		root.Leaves("", func(path string, leaf jsontree.Value) {
			if got := Default().Leaf(root, leaf, path, 100); strings.Contains(got, "wren") {
				t.Errorf("%s of %s shows as %s", path, text, got)
			}
		})
	}
}

func TestLookAlikesOfSecretsStay(t *testing.T) {
	for _, text := range []string{
		`{"passengers": 2, "bypass": "cache", "sort_key": "date", "plan": "Basic Economy"}`,
		`{"headers": [{"name": "Accept", "value": "text/html"}, ["Accept", "text/html"]]}`,
		`{"url": "https://a.example/?q=shoes&page=2", "files": ["secrets.go", "main.go"]}`,
	} {
		if got := Default().JSON(text); got != text {
			t.Errorf("%s shows as %s", text, got)
		}
	}
}

func TestACardNumberInANameIsHidden(t *testing.T) {
	for name, hidden := range map[string]bool{
		"4111111111111111":                 true,
		"pay_4111111111111111_now":         true,
		"card4111111111111111":             true,
		"cards.4111111111111111.cvv":       true,
		"4111_1111_1111_1111":              true,
		"3782-822463-10005":                true,
		"4111111111111112":                 false,
		"call_1785231000123":               false,
		"abcdef014111111111111111abcdef01": false,
	} {
		if got := Default().Name(name); strings.Contains(got, "####") != hidden {
			t.Errorf("%s shows as %s", name, got)
		}
	}
}

func TestALogHidesWhatAPolicysDetectorFindsInAnError(t *testing.T) {
	Know(detect.Tables{Secrets: []*pyre.Pattern{pyre.MustCompile(`LOGGED-\w+`)}})
	var out strings.Builder
	log := slog.New(slog.NewTextHandler(&out, &slog.HandlerOptions{ReplaceAttr: LogAttr}))
	log.Error("failed", "error", errors.New("cannot read LOGGED-wren"), "url", "http://localhost/?token=abcdef")
	if got := out.String(); strings.Contains(got, "wren") || !strings.Contains(got, "token=abcdef") {
		t.Error(got)
	}
}

func TestAMaskedNameStandsForItsOwnNameAlone(t *testing.T) {
	Know(detect.Tables{Secrets: []*pyre.Pattern{pyre.MustCompile(`NAMED\d+`)}})
	for name, other := range map[string]string{"call-NAMED12": "call-NAMED13", "a@example.com": "b@example.com"} {
		if masked := Default().Name(name); masked == name || !StandsFor(masked, name) || StandsFor(masked, other) {
			t.Errorf("%s shows as %s", name, masked)
		}
	}
}
