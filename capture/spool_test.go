package capture

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func open(t *testing.T, dir string, limit int64) *Spool {
	s, err := OpenSpool(dir, limit)
	testkit.OK(t, err)
	return s
}

func add(t *testing.T, s *Spool, lines string, lost int) {
	if _, err := s.Append([]byte(lines), lost); err != nil {
		t.Error(err)
	}
}

func sent(t *testing.T, s *Spool) (batches []string) {
	testkit.OK(t, s.Send(t.Context(), func(_ context.Context, lines []byte) error {
		batches = append(batches, string(lines))
		return nil
	}))
	return batches
}

func TestKeepsOrderThroughFailureAndRestart(t *testing.T) {
	dir, away := t.TempDir(), errors.New("away")
	s := open(t, dir, 100)
	add(t, s, "a\nb\n", 0)
	if err := s.Send(t.Context(), func(context.Context, []byte) error { return away }); !errors.Is(err, away) {
		t.Fatal(err)
	}
	add(t, s, "c\n", 0)
	if got := strings.Join(sent(t, open(t, dir, 100)), ""); got != "a\nb\nc\n" || sent(t, s) != nil {
		t.Errorf("sent %q", got)
	}
	if info, _ := os.Stat(dir); info.Mode().Perm() != 0o700 {
		t.Errorf("mode %v", info.Mode())
	}
}

func TestCountsWhatDoesNotFit(t *testing.T) {
	s := open(t, t.TempDir(), 5)
	add(t, s, "a\nb\nc\n", 0)
	add(t, s, "d\n", 10)
	if got := strings.Join(sent(t, s), ""); got != "a\nb\n{\"dropped\":12}\n" {
		t.Errorf("sent %q", got)
	}
}

func TestCountsHalfALine(t *testing.T) {
	s := open(t, t.TempDir(), 100)
	testkit.OK(t, os.WriteFile(s.path(tailName), []byte("a\nhal"), 0o600))
	add(t, s, "b\n", 0)
	if got := strings.Join(sent(t, s), ""); got != "a\n{\"dropped\":1}\nb\n" {
		t.Errorf("sent %q", got)
	}
}

func TestBatchesAreBounded(t *testing.T) {
	s := open(t, t.TempDir(), 1<<30)
	lines := strings.Repeat(strings.Repeat("x", 1<<20)+"\n", 5) + strings.Repeat("y", 5<<20) + "\nz\n"
	add(t, s, lines, 0)
	batches := sent(t, s)
	for _, batch := range batches {
		if len(batch) > segmentSize && strings.Count(batch, "\n") > 1 {
			t.Errorf("a batch of %d bytes", len(batch))
		}
	}
	if strings.Join(batches, "") != lines {
		t.Error("the lines changed")
	}
}

func TestManyUsersOfOneFolder(t *testing.T) {
	var users sync.WaitGroup
	var mu sync.Mutex
	dir, next := t.TempDir(), map[int]int{}
	receive := func(_ context.Context, lines []byte) error {
		mu.Lock()
		defer mu.Unlock()
		for line := range strings.Lines(string(lines)) {
			var user, n int
			if _, _ = fmt.Sscan(line, &user, &n); n != next[user] {
				t.Errorf("user %d: got %d, want %d", user, n, next[user])
			}
			next[user]++
		}
		return nil
	}
	for user := range 6 {
		s := open(t, dir, 1<<20)
		users.Go(func() {
			for n := range 20 {
				add(t, s, fmt.Sprintln(user, n), 0)
				if err := s.Send(t.Context(), receive); err != nil {
					t.Error(err)
				}
			}
		})
	}
	users.Wait()
	for user := range 6 {
		if next[user] != 20 {
			t.Errorf("user %d: %d lines", user, next[user])
		}
	}
}
