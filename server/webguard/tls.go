package webguard

import (
	"crypto/tls"
	"errors"
	"fmt"
	"sync"
	"time"
)

// TLS names a certificate chain and its key, in PEM. The zero value has none.
type TLS struct{ Cert, Key string }

// rereadAfter bounds how often handshakes read the files.
const rereadAfter = time.Second

// Config is nil without a certificate. It follows changes to the files, and keeps the last good pair while they do
// not fit, as happens between the writing of one and of the other.
func (t TLS) Config() (*tls.Config, error) {
	switch {
	case t == TLS{}:
		return nil, nil
	case t.Cert == "" || t.Key == "":
		return nil, errors.New("--tls-cert and --tls-key go together")
	}
	first, err := tls.LoadX509KeyPair(t.Cert, t.Key)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	var mu sync.Mutex
	current, read := &first, time.Now()
	latest := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(read) > rereadAfter {
			read = time.Now()
			if pair, err := tls.LoadX509KeyPair(t.Cert, t.Key); err == nil {
				current = &pair
			}
		}
		return current, nil
	}
	return &tls.Config{GetCertificate: latest, MinVersion: tls.VersionTLS12}, nil
}
