package console

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/server/webguard"
)

func TestEachAddressShowsItsView(t *testing.T) {
	h := checked(t, traffic(), draft)
	call := browse(t, h, webguard.Guard{}).open("").calls()[0]
	for _, c := range []struct {
		link   string
		status int
		want   []string
	}{
		{"?view=verdict", 200, []string{`data-view="verdict"`, "draft", `id="next-step"`, "<code>drop</code>"}},
		{"", 200, []string{`data-view="review"`, "<h2>drop</h2>", "25 without a label"}},
		{"?group=allowed", 200, []string{"<code>read_file</code>"}},
		{"?tool=nothing", 200, []string{"No call passes"}},
		{"?q=" + address, 200, []string{"25 calls under these filters"}},
		{"?session=s3", 200, []string{"1 call under these filters"}},
		{"?view=session&call=" + call, 200, []string{"its 2 calls", `class="call this"`, "read_file"}},
		{"?view=findings", 200, []string{`data-view="findings"`, "read_fil"}},
		{"?view=suggestions", 200, []string{`data-view="suggestions"`, "drop"}},
		{"?view=runs", 200, []string{`data-view="runs"`, `data-name="calls">50<`}},
		{"?view=terms", 200, []string{`id="inconclusive"`, `id="denial_rate"`}},
		{"?view=rollout", 200, []string{`data-view="notice"`, "woulddeny serve"}},
		{"?view=held", 200, []string{`data-view="notice"`, "woulddeny serve"}},
		{"report", 200, []string{"draft", "drop"}},
		{"static/main.js", 200, []string{"import"}},
		{"?view=verdict&run=missing", 404, []string{`data-view="notice"`, "missing"}},
		{"report?run=missing", 404, nil},
		{"?view=verdict&candidate=missing", 400, []string{"missing"}},
		{"?candidate=missing", 400, []string{"missing"}},
		{"?change=sideways", 400, []string{"sideways"}},
		{"?view=session&call=missing", 400, []string{`data-view="notice"`}},
	} {
		t.Run(c.link, func(t *testing.T) {
			browse(t, h, webguard.Guard{}).answer(c.status, http.MethodGet, "/review/"+c.link, nil).has(c.want...)
		})
	}
}

func TestPagesOfAGroupShowEachCallOnce(t *testing.T) {
	b := browse(t, checked(t, traffic(), draft), webguard.Guard{})
	first := b.open("").lacks(`id="earlier"`)
	second := b.open(first.all(`id="later"[^>]* href="([^"]+)"`)[0]).lacks(`id="later"`).lacks(first.calls()...)
	if got := len(first.calls()) + len(second.calls()); got != 25 {
		t.Errorf("the pages show %d calls, want 25", got)
	}
	b.open("?offset=1000").has(second.calls()...)
}

// pagesOfCalls are the addresses that show something of the traffic.
func pagesOfCalls(b *browser) []string {
	return []string{
		"", "?group=allowed", "?view=verdict", "?view=findings", "?view=suggestions", "report",
		"?view=session&call=" + b.open("").calls()[0],
	}
}

func TestPersonalDataIsMaskedUntilACallIsRevealed(t *testing.T) {
	b := browse(t, checked(t, traffic(), draft), webguard.Guard{})
	for _, link := range pagesOfCalls(b) {
		b.open(link).lacks(address)
	}
	b.do("reveal", b.open("").form("reveal-")).has(address)
}

func TestASessionShowsWhatThePersonWrote(t *testing.T) {
	call := `{"session":"s","tool":"send","arguments":{},"user_request":"Write <blink> to ` + address + `"}`
	b := browse(t, checked(t, call, "rules: [{type: tool_allowlist, allowed: [read]}]"), webguard.Guard{})
	b.open("?view=session&call=" + b.open("").calls()[0]).has("Write &lt;blink&gt; to").lacks(address)
}

func TestUsersTextStaysText(t *testing.T) {
	const markup = `"><blink>'`
	call := fmt.Sprintf(`{"id":%q,"session":%[1]q,"agent":%[1]q,"tool":%[1]q,"arguments":{%[1]q:%[1]q},"result":%[1]q}`,
		markup)
	h := checked(t, call, "rules: [{type: tool_allowlist, allowed: [read]}]")
	h.Source = markup
	b := browse(t, h, webguard.Guard{})
	b.do("label", b.open("").has("&lt;blink&gt;").form("benign-"))
	for _, link := range pagesOfCalls(b) {
		b.open(link).lacks("<blink")
	}
	for name := range strings.FieldsSeq("view run candidate group q tool rule agent session change") {
		w := b.request(http.MethodGet, "/review/?"+url.Values{name: {markup}}.Encode(), nil)
		shown{t, w.Body.String()}.has("<main").lacks("<blink")
		shown{t, w.Header().Get("Content-Security-Policy")}.has("default-src 'self'")
	}
}

func TestEachActionTakesItsRole(t *testing.T) {
	least := map[string]webguard.Role{
		"label": webguard.Reviewer, "undo": webguard.Reviewer, "sample": webguard.Reviewer, "reveal": webguard.Reviewer,
		"accept": webguard.Approver, "withdraw": webguard.Approver, "rollout": webguard.Approver,
		"decide": webguard.Approver, "reveal-held": webguard.Approver,
	}
	h := checked(t, traffic(), draft)
	for _, role := range []webguard.Role{webguard.Viewer, webguard.Reviewer, webguard.Approver} {
		b := signedIn(t, h, role)
		for action := range actions {
			forbidden := b.request(http.MethodPost, "/review/do/"+action, nil).Code == http.StatusForbidden
			if least[action] == 0 || forbidden != (role < least[action]) {
				t.Errorf("%s by a %s: forbidden is %t, and it takes a %s", action, role, forbidden, least[action])
			}
		}
	}

	viewer, reviewer := signedIn(t, h, webguard.Viewer), signedIn(t, h, webguard.Reviewer)
	viewer.open("").lacks(`action="do/`, `id="search"`)
	viewer.answer(http.StatusBadRequest, http.MethodGet, "/review/?q=ada", nil) // a search would tell what is masked
	reviewer.open("?view=findings").lacks(`action="do/`)
	reviewer.do("label", reviewer.open("").form("benign-"))
	viewer.open("").has("reviewer (verified)")
}

func TestStrangersAndOtherSitesAreRefused(t *testing.T) {
	h := checked(t, traffic(), draft)
	own := browse(t, h, webguard.Guard{})
	label := own.open("").form("all-benign")

	stranger, otherSite := browse(t, h, webguard.Guard{Token: "token"}), browse(t, h, webguard.Guard{})
	otherSite.header.Set("Origin", "https://other.test")
	for b, status := range map[*browser]int{stranger: http.StatusUnauthorized, otherSite: http.StatusForbidden} {
		for _, link := range []string{"", "report", "labels.csv"} {
			b.answer(status, http.MethodGet, "/review/"+link, nil).lacks("drop")
		}
		for action := range actions {
			b.answer(status, http.MethodPost, "/review/do/"+action, label)
		}
	}
	own.request(http.MethodGet, "/review/do/label?"+label.Encode(), nil) // as a link on another site would
	own.open("").has("25 without a label")
}
