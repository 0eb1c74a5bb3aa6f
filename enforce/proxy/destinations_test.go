package proxy

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func TestServeIsTrustedThroughTheGivenAuthority(t *testing.T) {
	serve := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer serve.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: serve.Certificate().Raw})
	authority := testkit.File(t, "ca.pem", string(certificate))
	send := func(to Destinations) error {
		_, send, err := to.receiver()
		if err != nil {
			return err
		}
		return send(t.Context(), []byte(`{"tool":"t"}`))
	}

	testkit.OK(t, send(Destinations{ServeURL: serve.URL, ServeCA: authority}))
	for want, to := range map[string]Destinations{
		"unknown authority":  {ServeURL: serve.URL},
		"no PEM certificate": {ServeURL: serve.URL, ServeCA: testkit.File(t, "empty.pem", "")},
		"https://":           {ServeURL: strings.Replace(serve.URL, "https", "http", 1), ServeCA: authority},
	} {
		if err := send(to); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}
