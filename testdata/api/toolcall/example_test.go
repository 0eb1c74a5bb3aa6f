package toolcall_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/woulddeny/woulddeny/toolcall"
)

func ExampleParse() {
	call, err := toolcall.Parse(`{"tool":"refund","arguments":{"amount":12.50},"time":1785231000,"team":"billing"}`)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(call.Tool, call.Arguments)
	fmt.Println(call.Time)
	fmt.Println(call.Extra)
	// Output:
	// refund {"amount":12.50}
	// 2026-07-28 09:30:00 +0000 UTC
	// {"team":"billing"}
}

// A call marshals to one line of a traffic file.
func ExampleCall() {
	line, err := json.Marshal(toolcall.Call{
		Session:   "s1",
		Tool:      "read_file",
		Arguments: `{"path":"notes.txt"}`,
		Result:    toolcall.Text("Buy milk."),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(line))
	// Output: {"session":"s1","tool":"read_file","arguments":{"path":"notes.txt"},"result":"Buy milk."}
}
