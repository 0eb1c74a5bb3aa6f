package hooks

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/capture/formats/transcripts"
	"github.com/woulddeny/woulddeny/enforce/decide"
	"github.com/woulddeny/woulddeny/enforce/desk"
	"github.com/woulddeny/woulddeny/enforce/internal/sender"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/toolcall"
)

const (
	// How long an event waits for serve: while nothing is enforced, and while something is.
	shadowPatience  = 500 * time.Millisecond
	guardedPatience = 4 * time.Second
	// sendPatience is how long a sender of the spool lives, and sendPause how long it waits after a failure.
	sendPatience = time.Minute
	sendPause    = 2 * time.Second
	spoolBytes   = 256 << 20
)

// A Client is an agent's command hook. It lives for one event, and keeps what it must know in the spool's folder.
type Client struct {
	Agent *Agent
	// Serve is the URL of serve, which takes Token. CA, if set, is a PEM file of the authorities that vouch for it.
	Serve, Token, CA string
	// Team, if set, is recorded as the agent.
	Team string
	// SpoolDir holds a folder for each serve and agent.
	SpoolDir string
	// FailOpen lets calls run while serve is away, though their policy is enforced.
	FailOpen bool
	Warn     func(format string, args ...any)

	route, dir string
	http       *http.Client
	spool      *capture.Spool
}

// Route is where the agent's events are posted.
func (c *Client) Route() (string, error) {
	base, err := sender.ParseURL("serve", c.Serve)
	if err != nil {
		return "", err
	}
	route := base.JoinPath("v1", "hooks", c.Agent.Name)
	if c.Team != "" {
		route.RawQuery = url.Values{"agent": {c.Team}}.Encode()
	}
	return route.String(), nil
}

// Open comes before Handle and Send.
func (c *Client) Open() (err error) {
	if c.route, err = c.Route(); err != nil {
		return err
	}
	if c.http, err = sender.Client(c.Serve, c.CA); err != nil {
		return err
	}
	c.dir = filepath.Join(c.SpoolDir, fmt.Sprintf("%s-%x", c.Agent.Name, xxh3.HashString(c.route)))
	if c.spool, err = capture.OpenSpool(c.dir, spoolBytes); err != nil {
		c.Warn("no spool can be kept: %v", err) // serve may well answer
	}
	return nil
}

// Handle gives the answer to an event. If it has spooled the event, Send should follow, where no agent waits for it.
func (c *Client) Handle(ctx context.Context, event []byte) (answer string, waiting bool) {
	line := spooled{ID: decide.NewID(), Time: time.Now(), Event: event}
	enforced := c.lastEnforcement()
	err := errBehind
	// Events keep their order. So once serve has been slow or away, a shadow run waits for it no more.
	if behind := !c.spool.Empty(); !behind || enforced != desk.None {
		patience := guardedPatience
		if enforced == desk.None {
			patience = shadowPatience
		}
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		err = nil
		if behind {
			err = c.sendSpool(ctx)
		}
		if err == nil {
			answer, err = c.post(ctx, event, IDHeader, line.ID)
		}
	}
	if err == nil {
		return answer, false
	}
	c.Warn("%v", err)
	if errors.Is(err, errCounted) {
		return Nothing, false
	}
	answer = Nothing
	parsed, unreadable := transcripts.ParseHookEvent(string(event))
	mayBeCall := parsed.Kind == transcripts.HookBefore || unreadable != nil
	enforced = c.lastEnforcement() // a refusal tells it too
	if mayBeCall && enforced == desk.All && !c.FailOpen {
		const reason = "Blocked by policy: UNEVALUATED (the policy is enforced, and woulddeny serve does not answer)"
		line.Denied, answer = true, c.Agent.Before(desk.Answer{Action: toolcall.Deny, Reason: reason})
	}
	if err := c.keep(line); err != nil {
		c.Warn("the event is lost: %v", err)
	}
	return answer, true
}

var (
	errBehind = errors.New("earlier events are still on their way to serve, so this one is spooled too")
	// errCounted is for an event that serve has counted as lost.
	errCounted = errors.New("serve cannot read the event")
)

func (c *Client) keep(line spooled) error {
	text, err := json.Marshal(line)
	if err != nil || len(text) > toolcall.MaxSize {
		_, err = c.spool.Append(nil, 1)
		return err
	}
	_, err = c.spool.Append(append(text, '\n'), 0)
	return err
}

// Send tries for a while to empty the spool, unless another process is doing that.
func (c *Client) Send(ctx context.Context) error {
	lock := flock.New(filepath.Join(c.dir, "sender.lock"))
	if alone, err := lock.TryLock(); !alone {
		return err
	}
	defer lock.Close()
	ctx, cancel := context.WithTimeout(ctx, sendPatience)
	defer cancel()
	for {
		err := c.sendSpool(ctx)
		if err == nil && c.spool.Empty() || ctx.Err() != nil {
			return err
		}
		if err != nil {
			stream.Sleep(ctx, sendPause)
		}
	}
}

func (c *Client) sendSpool(ctx context.Context) error {
	return c.spool.Send(ctx, func(ctx context.Context, lines []byte) error {
		_, err := c.post(ctx, lines, ClockHeader, time.Now().Format(time.RFC3339Nano))
		return err
	})
}

func (c *Client) post(ctx context.Context, body []byte, header, value string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.route, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(header, value)
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, toolcall.MaxSize))
	enforced := desk.Enforcement(response.Header.Get(EnforcementHeader))
	c.noteEnforcement(enforced)
	switch code := response.StatusCode; {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return "", fmt.Errorf("serve answers %s; check WOULDDENY_HOOK_TOKEN", response.Status)
	case enforced == "": // as from a captive portal, whose 200 says nothing of the events
		return "", fmt.Errorf("%s does not answer as serve does, but with %s", request.URL.Host, response.Status)
	case code == http.StatusBadRequest || code == http.StatusRequestEntityTooLarge:
		return "", fmt.Errorf("%w: %s", errCounted, gjson.GetBytes(answer, "error").Str)
	case code != http.StatusOK:
		return "", fmt.Errorf("serve answers %s", response.Status)
	}
	return string(answer), err
}

func (c *Client) enforcementFile() string { return filepath.Join(c.dir, "enforcement") }

// lastEnforcement is what serve last said.
func (c *Client) lastEnforcement() desk.Enforcement {
	text, _ := os.ReadFile(c.enforcementFile()) // missing until something has been enforced
	return cmp.Or(desk.Enforcement(text), desk.None)
}

func (c *Client) noteEnforcement(enforced desk.Enforcement) {
	if enforced == "" || enforced == c.lastEnforcement() {
		return
	}
	if err := os.WriteFile(c.enforcementFile(), []byte(enforced), 0o600); err != nil {
		c.Warn("%v", err)
	}
}
