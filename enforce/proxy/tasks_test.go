package proxy

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
)

const (
	ssn          = "536-22-8745"
	withSSN      = `{"content":[{"type":"text","text":"ssn ` + ssn + `"}]}`
	modernTask   = `{"resultType":"task","taskId":"k","status":"working"}`
	olderTask    = `{"task":{"taskId":"k","status":"working"}}`
	finishedTask = `{"taskId":"k","status":"completed","result":` + withSSN + `}`
)

func enforce(t *testing.T, rulesText string) Options {
	o := monitor(t, rulesText)
	o.Mode = toolcall.Enforce
	return o
}

func taskRequest(method string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":2,"method":%q,"params":{"taskId":"k"}}`, method)
}

func response(id int, result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":%s}`, id, result)
}

// exchange shows the proxy a request, if there is one, and an answer. It gives what the client gets.
func (r *recording) exchange(l *link, request, answer string) string {
	r.fromClient(l, nil, message{text: request})
	if instead, replaced := r.fromServer(l, message{text: answer}); replaced {
		return instead
	}
	return answer
}

func TestATasksResultIsScannedWhereverItTravels(t *testing.T) {
	const failure = `"error":{"code":-32603,"message":"no ` + ssn + `"}`
	routes := map[string]struct{ created, request, answer, status string }{
		"tasks/get":    {modernTask, taskRequest("tasks/get"), response(2, finishedTask), "ok"},
		"tasks/result": {olderTask, taskRequest("tasks/result"), response(2, withSSN), "ok"},
		"a notification": {modernTask, "",
			`{"jsonrpc":"2.0","method":"notifications/tasks","params":` + finishedTask + `}`, "ok"},
		"a failed task": {modernTask, taskRequest("tasks/get"),
			response(2, `{"taskId":"k","status":"failed",`+failure+`}`), "protocol_error"},
		"an error from tasks/result": {olderTask, taskRequest("tasks/result"),
			`{"jsonrpc":"2.0","id":2,` + failure + `}`, "protocol_error"},
	}
	for action, mark := range map[string]string{"BLOCK": "Result withheld", "REDACT": "[REDACTED:ssn]"} {
		for name, c := range routes {
			t.Run(action+"/"+name, func(t *testing.T) {
				r := record(t, enforce(t, "{type: output_scan, pii_action: "+action+"}"))
				l := newLink("stdio", "s")
				fetch := func(when string) {
					got := r.exchange(l, c.request, c.answer)
					const kept = "[id,method,result.taskId,result.status,params.taskId]"
					if strings.Contains(got, ssn) || !strings.Contains(got, mark) || !gjson.Valid(got) ||
						gjson.Get(got, kept).Raw != gjson.Get(c.answer, kept).Raw {
						t.Errorf("%s, the client got %s", when, got)
					}
				}
				fetch("of a task that began elsewhere")
				if got := r.exchange(l, callLine(1, "t", ""), response(1, c.created)); got != response(1, c.created) {
					t.Errorf("in place of its task, the client got %s", got)
				}
				fetch("the first time")
				fetch("the second time")
				r.sweep(time.Now().Add(time.Hour))
				if len(r.tasks)+r.inFlight > 0 {
					t.Errorf("%d tasks are kept, and %d requests in flight", len(r.tasks), r.inFlight)
				}
				fetch("once it is forgotten")
				r.expect("status,live.output_reason_codes.0", `["`+c.status+`","OUTPUT_PII_DETECTED:ssn"]`)
			})
		}
	}
}

func TestNotesOnATaskAreScanned(t *testing.T) {
	const state = `{"taskId":"k","status":"working","statusMessage":"found ` + ssn + `"}`
	r, l := record(t, enforce(t, "{type: output_scan}")), newLink("stdio", "s")
	for _, c := range [][2]string{
		{callLine(2, "t", ""), response(2, `{"task":`+state+`,"_meta":{"`+immediateKey+`":"`+ssn+`"}}`)},
		{taskRequest("tasks/get"), response(2, state)},
		{taskRequest("tasks/list"), response(2, `{"tasks":[`+state+`]}`)},
		{"", `{"method":"notifications/tasks/status","params":` + state + `}`},
	} {
		if got := r.exchange(l, c[0], c[1]); got != strings.ReplaceAll(c[1], ssn, "[REDACTED:ssn]") {
			t.Errorf("the client got %s", got)
		}
	}
	testkit.OK(t, r.Close())
}

func TestWhatIsRecordedOfATask(t *testing.T) {
	for want, last := range map[string][2]string{
		`["ok","ssn ` + ssn + `","ALLOW"]`: {"tasks/get", finishedTask},
		`["cancelled","ALLOW"]`:            {"tasks/cancel", `{}`},
		`["tool_error","UNKNOWN"]`:         {"tasks/get", `{"taskId":"k","status":"failed"}`},
		`["UNKNOWN"]`:                      {"tasks/get", `{"taskId":"k","status":"working"}`},
	} {
		r, l := record(t, monitor(t, "{type: output_scan}")), newLink("stdio", "s")
		r.exchange(l, callLine(1, "t", ""), response(1, modernTask))
		if got := r.exchange(l, taskRequest(last[0]), response(2, last[1])); got != response(2, last[1]) {
			t.Errorf("in MONITOR, the client got %s", got)
		}
		r.expect("status,result,live.action", want)
	}
}

func TestATasksResultThatCannotBeToldOrRead(t *testing.T) {
	r, l := record(t, enforce(t, "{type: output_scan}")), newLink("stdio", "s")
	r.fromClient(l, nil, message{text: taskRequest("tasks/result")})
	for _, sameID := range []string{taskRequest("tasks/get"), callLine(2, "t", "")} {
		if !r.fromClient(l, nil, message{text: sameID}).stopped {
			t.Errorf("%s was forwarded", sameID)
		}
	}
	for _, answer := range []string{response(2, `{"n":NaN,`+withSSN[1:]), response(99, withSSN)} {
		if got := r.exchange(l, "", answer); strings.Contains(got, ssn) {
			t.Errorf("the client got %s", got)
		}
	}
	testkit.OK(t, r.Close())
}

func TestTasksOverHTTP(t *testing.T) {
	notification := `{"jsonrpc":"2.0","method":"notifications/tasks","params":` + finishedTask + `}`
	r := record(t, enforce(t, "{type: output_scan}"))
	url := r.front(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		switch cmp.Or(gjson.GetBytes(body, "method").Str, request.Method) {
		case "tools/call":
			_, _ = io.WriteString(w, response(1, modernTask))
		case "tasks/get":
			_, _ = io.WriteString(w, response(2, finishedTask))
		case "subscriptions/listen", http.MethodGet:
			event(w, "data: "+notification+"\n\n")
		}
	}))
	send(t, "POST", url, callLine(1, "t", ""))
	for _, c := range [][2]string{
		{"POST", taskRequest("tasks/get")}, {"POST", taskRequest("subscriptions/listen")}, {"GET", ""},
	} {
		if _, got := send(t, c[0], url, c[1]); !strings.Contains(got, "ssn [REDACTED:ssn]") {
			t.Errorf("%s got %s", c, got)
		}
	}
	r.expect("result", `["ssn `+ssn+`"]`)
}
