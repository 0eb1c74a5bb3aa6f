package vault

import (
	"fmt"
	"os"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func TestAPayloadLastsUntilTheVaultHasAgedTwice(t *testing.T) {
	dir := t.TempDir()
	v := New(dir, 0)
	defer v.Close()
	testkit.OK(t, v.Put("a", "first"))
	testkit.OK(t, v.Put("b", "second"))
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Errorf("%s has a name", files[0].Name())
	}
	v.Age()
	if got := v.Get("b"); got != "second" {
		t.Errorf("after ageing once: %q", got)
	}
	testkit.OK(t, v.Put("a", "first"))
	v.Age()
	if a, b := v.Get("a"), v.Get("b"); a != "first" || b != "" {
		t.Errorf("after ageing twice: %q and %q", a, b)
	}
}

func TestAFullVaultForgetsItsOldest(t *testing.T) {
	v := New(t.TempDir(), 10*entryCost)
	defer v.Close()
	for n := range 100 {
		testkit.OK(t, v.Put(fmt.Sprint(n), fmt.Sprint("payload ", n)))
	}
	if first, last := v.Get("0"), v.Get("99"); first != "" || last != "payload 99" {
		t.Errorf("the first is %q, and the last %q", first, last)
	}
}
