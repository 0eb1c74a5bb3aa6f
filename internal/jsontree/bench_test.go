package jsontree

import (
	"testing"

	"github.com/go-json-experiment/json"
)

// BenchmarkParse compares a reused Doc with the library's decoding, on a call's arguments.
func BenchmarkParse(b *testing.B) {
	const arguments = `{"to":"team@example.com","subject":"Your order","items":[{"id":7,"price":12.5}],"urgent":true}`
	b.Run("pytext", func(b *testing.B) {
		b.ReportAllocs()
		var doc Doc
		for b.Loop() {
			doc.Parse(arguments)
		}
	})
	b.Run("library", func(b *testing.B) {
		b.ReportAllocs()
		data := []byte(arguments)
		for b.Loop() {
			var value any
			if err := json.Unmarshal(data, &value); err != nil {
				b.Fatal(err)
			}
		}
	})
}
