package toolcall

import (
	"reflect"
	"testing"
)

func TestClaimsAndQuerySurviveARecord(t *testing.T) {
	want := Query{
		Path: "gate/allow", Input: `{"n":12345678901234567890.10}`, Result: "false",
		Erased: []string{"/input/a"}, Masked: []string{"/input/b"}, Unsigned: []string{"/input/c"},
		BuiltinCache: `{"time.now_ns":{"[]":1}}`,
	}
	call := Call{Tool: "pay", Extra: `{"mine":1,"claims":{"old":true}}`}
	call.SetQuery(want)
	call.SetClaims(`{"groups":["ops"]}`)
	line, err := call.MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	read, err := Parse(string(line))
	if got, found := read.Query(); err != nil || !found || !reflect.DeepEqual(got, want) {
		t.Errorf("query of %s = %+v, %v", line, got, err)
	}
	if got := read.Claims(); got != `{"groups":["ops"]}` {
		t.Errorf("claims = %s", got)
	}
}

func TestFieldsOfAnotherTypeAreTheUsersOwn(t *testing.T) {
	call := Call{Extra: `{"claims":["a car"],"policy_query":"is it covered?"}`}
	if _, found := call.Query(); found || call.Claims() != "" {
		t.Errorf("found a query (%v) or claims (%s)", found, call.Claims())
	}
}
