// Package sender is the way to serve, for the proxy and for hooks.
package sender

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
)

// Client posts to the serve at a URL. Without a PEM file of authorities it trusts the system's.
func Client(serveURL, authorities string) (*http.Client, error) {
	serve, err := ParseURL("serve", serveURL)
	if err != nil {
		return nil, err
	}
	transport, err := trusting(authorities, serve)
	return &http.Client{
		Transport: transport,
		// A followed redirect turns the POST into a GET, whose success would say nothing of the records.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, err
}

func trusting(authorities string, serve *url.URL) (http.RoundTripper, error) {
	if authorities == "" {
		return http.DefaultTransport, nil
	}
	if serve.Scheme != "https" {
		return nil, errors.New("--serve-ca needs a --serve URL that starts with https://")
	}
	text, err := os.ReadFile(authorities)
	if err != nil {
		return nil, fmt.Errorf("--serve-ca: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("--serve-ca: %s holds no PEM certificate", authorities)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return transport, nil
}

// ParseURL reads the value of a flag. Its error does not quote the value, which may hold a credential.
func ParseURL(flag, value string) (*url.URL, error) {
	u, err := url.Parse(value)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("--%s must be a URL that starts with http:// or https://", flag)
	}
	return u, nil
}
