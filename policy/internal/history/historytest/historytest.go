// Package historytest makes synthetic sessions and rules, to compare an index of the history with going through it.
package historytest

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

// Session is the records of one session. In some sessions, a few records lack a field or have an odd value.
func Session(random *rand.Rand) (records []string) {
	const length = 45
	oddOneIn := []int{1e9, 1e9, 80, 12}[random.IntN(4)]
	usually := func(usual string, odd ...string) string {
		if random.IntN(oddOneIn) == 0 {
			return pick(random, odd...)
		}
		return usual
	}
	id := func() string {
		return usually(`"id":`+pick(random, "0", "1", "2", "3", "4"), `"other":1`, `"id":"a"`, `"id":"1"`, `"id":1.0`,
			`"id":null`, `"id":[1]`, `"id":true`, `"id":-0.0`, `"id":9007199254740993`, `"id":9007199254740992`)
	}
	for n := range length {
		flag := usually(pick(random, "true", "false"), `"yes"`)
		records = append(records, `{"session":"s","tool":"`+pick(random, "look", "look", "pay", "cancel")+`"`+
			usually(`,"agent":"`+pick(random, "a", "look")+`"`, "")+
			usually(fmt.Sprint(`,"time":`, 1_700_000_000+n), "")+
			usually(`,"status":"`+pick(random, "ok", "ok", "tool_error")+`"`, "", `,"status":"blocked"`)+
			usually(`,"arguments":{`+id()+`,"tags":`+pick(random, "[]", `["a",1]`, "[2,3,2]")+"}",
				"", `,"arguments":[]`)+
			usually(`,"result":{`+id()+`,"ok":`+flag+"}", "", `,"result":"sorry"`)+"}")
	}
	return records
}

// Fill picks a form, and puts one to four conditions in the place of each @.
func Fill(random *rand.Rand, forms, conditions []string, connectives ...string) string {
	text := pick(random, forms...)
	for strings.Contains(text, "@") {
		condition := pick(random, conditions...)
		for range random.IntN(4) {
			condition += pick(random, connectives...) + pick(random, conditions...)
		}
		text = strings.Replace(text, "@", condition, 1)
	}
	return text
}
