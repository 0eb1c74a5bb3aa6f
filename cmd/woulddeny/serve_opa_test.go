package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func opaUpload(from, to int) string {
	var entries []string
	for n := from; n < to; n++ {
		entries = append(entries, fmt.Sprintf(`{"decision_id":"4ca636c1-55e4-417a-b1d8-%012d","labels":{"id":"x"},
			"path":"gate/allow","result":true,"timestamp":"2026-12-01T00:00:00Z",
			"input":{"tool":"read","arguments":{},"headers":{"cookie":"a-private-cookie"}}}`, n))
	}
	var body bytes.Buffer
	compressor := gzip.NewWriter(&body)
	_, _ = compressor.Write([]byte("[" + strings.Join(entries, ",") + "]"))
	_ = compressor.Close()
	return body.String()
}

func TestAnUploadThatOPATriesAgainCountsOnce(t *testing.T) {
	s := startServe(t, "--candidate", testkit.File(t, "p.yaml", deniesRm), "--token", "a")
	upload := func(from, to int) int {
		status, _ := s.request("POST", "/v1/opa/logs", opaUpload(from, to), "Content-Encoding", "gzip")
		return status
	}
	if status := upload(0, 20); status != http.StatusUnauthorized {
		t.Errorf("without the token: %d", status)
	}
	s.token = "a"
	// OPA may pack the decisions of a failed upload anew.
	for _, span := range [][2]int{{0, 20}, {0, 20}, {10, 31}} {
		if status := upload(span[0], span[1]); status != http.StatusOK {
			t.Fatalf("decisions %v: %d", span, status)
		}
	}
	s.await("/v1/verdict", "calls", "31")
	s.kill()
	testkit.OK(t, filepath.WalkDir(s.data, func(path string, _ fs.DirEntry, err error) error {
		if text, _ := os.ReadFile(path); bytes.Contains(text, []byte("a-private-cookie")) {
			t.Errorf("%s has the cookie", path)
		}
		return err
	}))
}
