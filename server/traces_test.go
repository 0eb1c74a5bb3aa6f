package server

import (
	"bytes"
	"compress/zlib"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func deflated(t *testing.T, text string) string {
	var out bytes.Buffer
	writer := zlib.NewWriter(&out)
	_, err := io.WriteString(writer, text)
	testkit.OK(t, err)
	testkit.OK(t, writer.Close())
	return out.String()
}

func inZstd(t *testing.T, text string) string {
	writer, err := zstd.NewWriter(nil)
	testkit.OK(t, err)
	return string(writer.EncodeAll([]byte(text), nil))
}

func TestAnExporterGetsOTLPsAnswers(t *testing.T) {
	const (
		asJSON, asProtobuf = "application/json", "application/x-protobuf"

		noTool = `{"resourceSpans":[{"scopeSpans":[{"spans":[` +
			`{"traceId":"01","spanId":"02","name":"FunctionTool.call"}]}]}]}`
	)
	url := start(t, recordingOnly())
	for name, c := range map[string]struct {
		contentType, encoding, body string
		status                      int
		want                        string
	}{
		"empty JSON":         {asJSON, "", "{}", 200, ""},
		"empty protobuf":     {asProtobuf, "", "", 200, ""},
		"empty and gzip":     {asProtobuf, "gzip", "", 200, ""},
		"gzip":               {asJSON, "GZIP", gzipped(t, noTool), 200, `"rejectedSpans":"1"`},
		"deflate":            {asJSON, "deflate", deflated(t, noTool), 200, `"rejectedSpans":"1"`},
		"zstd":               {asJSON, "zstd", inZstd(t, noTool), 200, `"rejectedSpans":"1"`},
		"JSON cut short":     {asJSON, "", `{"resourceSpans": [`, 400, `"message"`},
		"protobuf cut short": {asProtobuf, "", "\x0a\x7f", 400, "cut short"},
		"not zstd":           {asJSON, "zstd", noTool, 400, `"message"`},
		"too large":          {asJSON, "zstd", inZstd(t, strings.Repeat(" ", maxBody+1)), 413, "too large"},
		"snappy":             {asProtobuf, "snappy", "x", 415, "use gzip"},
	} {
		request, err := http.NewRequestWithContext(t.Context(), "POST", url+"/v1/traces", strings.NewReader(c.body))
		testkit.OK(t, err)
		request.Header.Set("Content-Type", c.contentType)
		request.Header.Set("Content-Encoding", c.encoding)
		response, body := answerTo(t, request)
		if response.StatusCode != c.status || response.Header.Get("Content-Type") != c.contentType ||
			!strings.Contains(body, c.want) {
			t.Errorf("%s: got %d %v %q", name, response.StatusCode, response.Header, body)
		}
	}
	request, err := http.NewRequestWithContext(t.Context(), "GET", url+"/metrics", nil)
	testkit.OK(t, err)
	// Three spans, and the four requests that were cut short, too large or in snappy.
	if _, body := answerTo(t, request); !strings.Contains(body, "_rejected_total 7") {
		t.Errorf("not all losses were counted:\n%s", body)
	}
}

func answerTo(t *testing.T, request *http.Request) (*http.Response, string) {
	response, err := http.DefaultClient.Do(request)
	testkit.OK(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	testkit.OK(t, err)
	return response, string(body)
}
