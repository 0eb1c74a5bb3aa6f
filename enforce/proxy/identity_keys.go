package proxy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/woulddeny/woulddeny/internal/loopback"
)

const (
	// keysLast is how long keys are used before they are read again, so that a withdrawn key stops working.
	keysLast = 5 * time.Minute
	// keysRetry spaces the reads that unknown keys cause, since any client can name one.
	keysRetry = 30 * time.Second
	// keysTimeout is the most that a call waits for the keys.
	keysTimeout = 3 * time.Second
	maxKeySet   = 1 << 20
)

// A keySet has the public keys of a JWKS file or URL, and follows their rotation.
type keySet struct {
	source string
	warn   func(format string, args ...any)

	mu    sync.Mutex
	keys  []jose.JSONWebKey
	tried time.Time
}

func openKeySet(ctx context.Context, source string, warn func(string, ...any)) (*keySet, error) {
	keys, err := readKeys(ctx, source)
	return &keySet{source: source, warn: warn, keys: keys, tried: time.Now()}, err
}

// named lists the keys with an id, or all for a token that names none.
func (s *keySet) named(ctx context.Context, id string) []jose.JSONWebKey {
	s.mu.Lock()
	defer s.mu.Unlock()
	isOther := func(key jose.JSONWebKey) bool { return id != "" && key.KeyID != id }
	found := slices.DeleteFunc(slices.Clone(s.keys), isOther)
	if age := time.Since(s.tried); age < keysRetry || age < keysLast && len(found) > 0 {
		return found
	}
	s.tried = time.Now()
	keys, err := readKeys(context.WithoutCancel(ctx), s.source)
	if err != nil {
		s.warn("--jwks: %v; the keys read earlier stay in use", err)
		return found
	}
	s.keys = keys
	return slices.DeleteFunc(slices.Clone(keys), isOther)
}

func readKeys(ctx context.Context, source string) (keys []jose.JSONWebKey, err error) {
	var text []byte
	if strings.Contains(source, "://") {
		text, err = fetchKeys(ctx, source)
	} else {
		text, err = os.ReadFile(source)
	}
	if err != nil {
		return nil, err
	}
	var set struct{ Keys []json.RawMessage }
	_ = json.Unmarshal(text, &set) // what is no key set has no keys
	for _, item := range set.Keys {
		// RFC 7517 has a reader pass over the keys that it does not understand.
		var key jose.JSONWebKey
		if key.UnmarshalJSON(item) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil, errors.New(`it has no public signing key; give a JSON Web Key Set, which starts {"keys": [`)
	}
	return keys, nil
}

func fetchKeys(ctx context.Context, source string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, keysTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, source, nil)
	if err != nil {
		return nil, err
	}
	if !isProtected(request.URL) {
		return nil, errors.New("keys could be replaced on their way; use https, or a file")
	}
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered HTTP %d", request.URL.Host, response.StatusCode)
	}
	return io.ReadAll(io.LimitReader(response.Body, maxKeySet))
}

func isProtected(u *url.URL) bool { return u.Scheme == "https" || loopback.Is(u.Host) }
