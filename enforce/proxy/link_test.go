package proxy

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

func TestOverlappingPostsWithOneID(t *testing.T) {
	for _, o := range []Options{{}, enforce(t, "{type: output_scan}")} {
		r := record(t, o)
		entered, release := make(chan struct{}), make(chan struct{})
		url := r.front(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			body, _ := io.ReadAll(request.Body)
			tool := gjson.GetBytes(body, "params.name").Str
			if tool == "slow" {
				close(entered)
				<-release
			}
			event(w, "data: "+resultLine(1, "did "+tool, "")+"\n")
		}))
		post := func(tool string) {
			if _, got := send(t, "POST", url, callLine(1, tool, ""), sessionHeader, "s"); !strings.Contains(got, tool) {
				t.Errorf("%s got %s", tool, got)
			}
		}
		var slow sync.WaitGroup
		slow.Go(func() { post("slow") })
		<-entered
		post("fast")
		close(release)
		slow.Wait()
		r.expect("tool,result", `["slow","did slow"]`, `["fast","did fast"]`)
	}
}

func TestAnAnswerWithAnotherIDBelongsToItsPost(t *testing.T) {
	for _, id := range []string{`"1"`, "7", "null"} {
		r := record(t, enforce(t, "{type: output_scan}"))
		url := r.front(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, resultLine(id, ssn, ""))
		}))
		_, got := send(t, "POST", url, callLine(1, "t", ""))
		if gjson.Get(got, "result.content.0.text").Str != "[REDACTED:ssn]" {
			t.Errorf("the client got %s", got)
		}
		r.expect("status,result", `["ok","`+ssn+`"]`)
	}
}

func TestACancellationFindsItsCallInAnotherPost(t *testing.T) {
	r, first := record(t, Options{}), newLink("http", "s")
	r.fromClient(first, nil, message{text: callLine(1, "t", "")})
	r.fromClient(first.newLink(), nil, message{text: `{"method":"notifications/cancelled","params":{"requestId":1}}`})
	r.fromServer(first, message{text: resultLine(1, "late", "")})
	r.expect("status", `["cancelled"]`)
}
