package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/woulddeny/woulddeny/internal/text/format"
)

const (
	webhookTimeout = 10 * time.Second
	// longestRetryAfter keeps a mistaken header from silencing the webhook for good.
	longestRetryAfter = time.Hour
	mostRedirects     = 5
)

// A poster delivers events to a webhook, one at a time.
type poster struct {
	// notBefore is when a webhook that gave the refusal wants to be tried again.
	notBefore time.Time
	refusal   error
}

// webhookClient follows only the redirects that repeat the POST. After a 301, 302 or 303 it would GET the new address
// without the event, and a sign-in page's 200 would pass for delivery.
var webhookClient = &http.Client{
	CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if next.Method != http.MethodPost || len(via) > mostRedirects {
			return http.ErrUseLastResponse
		}
		next.Header.Del("Referer") // it holds the URL
		return nil
	},
}

// post keeps the URL out of its errors, since a webhook's is a credential.
func (p *poster) post(ctx context.Context, url string, body any) error {
	if time.Now().Before(p.notBefore) {
		return p.refusal
	}
	ctx, cancel := context.WithTimeout(ctx, webhookTimeout)
	defer cancel()
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	data = format.PrintableJSON(data)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(data))
	if err != nil {
		return errors.New("--webhook is not a URL")
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := webhookClient.Do(request)
	if err != nil {
		return errors.New("the webhook cannot be reached")
	}
	defer response.Body.Close()

	problem := "the webhook answered " + response.Status
	switch response.StatusCode / 100 {
	case 2:
		return nil
	case 3:
		problem += "; give --webhook the address that it redirects to"
	}
	now := time.Now()
	p.notBefore = now.Add(retryAfter(response.Header.Get("Retry-After"), now))
	p.refusal = errors.New(problem)
	return p.refusal
}

// retryAfter reads the header of that name, which has seconds or a date.
func retryAfter(header string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 64); err == nil {
		return time.Duration(min(seconds, uint64(longestRetryAfter.Seconds()))) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return min(max(0, date.Sub(now)), longestRetryAfter)
	}
	return 0
}
