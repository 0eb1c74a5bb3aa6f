package capture_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/toolcall"
)

func printCall(call toolcall.Call) error {
	fmt.Println(call.Tool, call.Arguments)
	return nil
}

func ExampleWriter() {
	records := capture.NewWriter(os.Stdout)
	if err := records.Write(toolcall.Call{Session: "s1", Tool: "refund", Arguments: `{"amount": 40}`}); err != nil {
		log.Fatal(err)
	}
	// Output: {"session":"s1","tool":"refund","arguments":{"amount":40}}
}

// The content tells the format. This is a conversation in Anthropic's Messages API.
func ExampleFromReader() {
	conversation := strings.NewReader(`{"messages": [
		{"role": "user", "content": "Refund my order."},
		{"role": "assistant", "content": [{"type": "tool_use", "id": "t1", "name": "refund", "input": {"amount": 40}}]}
	]}`)
	if err := capture.FromReader(conversation).Read(context.Background(), printCall); err != nil {
		log.Fatal(err)
	}
	// Output: refund {"amount":40}
}

// A map says which columns of a table hold the fields of a call.
func ExampleOpen() {
	traffic, err := capture.Open([]string{"-"}, capture.Options{
		Stdin: strings.NewReader("Action;Input\nrefund;\"{\"\"amount\"\":40}\"\n"),
		Map:   map[string]string{"tool": "Action", "arguments": "Input"},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := traffic.Read(context.Background(), printCall); err != nil {
		log.Fatal(err)
	}
	// Output: refund {"amount":40}
}

// This spool has room for one record. The other one is counted, and the count is sent.
func ExampleSpool() {
	dir, err := os.MkdirTemp("", "spool")
	if err != nil {
		log.Fatal(err)
	}
	spool, err := capture.OpenSpool(dir, 20)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := spool.Append([]byte(`{"tool":"search"}`+"\n"+`{"tool":"refund"}`+"\n"), 0); err != nil {
		log.Fatal(err)
	}
	err = spool.Send(context.Background(), func(_ context.Context, lines []byte) error {
		_, err := os.Stdout.Write(lines)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	_ = os.RemoveAll(dir)
	// Output:
	// {"tool":"search"}
	// {"dropped":1}
}
