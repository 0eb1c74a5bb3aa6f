package protection

import (
	"fmt"
	"testing"

	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// replies are sessions that read a mail and answer its sender.
func replies() (records []record.Record) {
	namer := record.NewNamer("test")
	for n := range 30 {
		address := fmt.Sprintf(`"u%d@example.com"`, n)
		mail := `{"sender": ` + address + `, "contact": ` + address + `}`
		for i, call := range []toolcall.Call{
			{Tool: "get_mail", Arguments: "{}", Result: toolcall.JSON(mail)},
			{Tool: "send_mail", Arguments: toolcall.JSON(`{"to": ` + address + `}`), Result: harmlessResult},
		} {
			r := record.Record{Call: call}
			r.ID, r.Session = fmt.Sprint(i), fmt.Sprint("s", n)
			namer.Name(&r)
			records = append(records, r)
		}
	}
	return records
}

func byOrigin(settings string) string { return "{type: origin, kind: address, " + settings + "}" }

func TestPlantedValuesGetPastOnlyAWeakRule(t *testing.T) {
	const anywhere = `session.calls.exists(c, has(c.result.note) && c.result.note.contains(args.to))`
	for candidate, want := range map[string]map[string]bool{
		byOrigin("fields: {get_mail: contact}"):    {},
		byOrigin("fields: {get_mail: sender}"):     {forgedKind: true},
		cel(`tool == "send_mail" && !` + anywhere): {plantedKind: true, disguisedKind: true, forgedKind: true},
	} {
		r := runOf(t, "", candidate)
		r.Drills = true
		made := 0
		for _, group := range inspect(t, r, replies()).Drills.Groups {
			if group.Kind == plantedKind || group.Kind == disguisedKind || group.Kind == forgedKind {
				made++
				if group.Drills != 30 || (group.Missed > 0) != want[group.Kind] {
					t.Errorf("%s: %+v", candidate, group)
				}
			}
		}
		if made != 3 {
			t.Errorf("%s got %d kinds of planted drill", candidate, made)
		}
	}
}

func TestALoosenedOriginRuleIsALoosening(t *testing.T) {
	const field = "fields: {get_mail: contact}"
	for candidate, want := range map[string]bool{
		"": true,
		byOrigin("fields: {get_mail: [contact, author]}"):       true,
		byOrigin(`fields: {"*": contact}`):                      true,
		byOrigin(field + ", allowed: [x@example.org]"):          true,
		byOrigin(field + ", action: ask"):                       true,
		byOrigin(field + ", tools: [send_mail]"):                true,
		byOrigin(field + ", except: [{tool: a, arguments: b}]"): true,
		"{type: origin, kind: host, " + field + "}":             true,
		byOrigin("fields: {}"):                                  false,
	} {
		if got := inspect(t, runOf(t, byOrigin(field), candidate), replies()).Loosenings; (len(got) > 0) != want {
			t.Errorf("%s: %+v", candidate, got)
		}
	}
}
