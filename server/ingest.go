package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/woulddeny/woulddeny/capture/receiver"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/compression"
	"github.com/woulddeny/woulddeny/replay/live"
	"github.com/woulddeny/woulddeny/server/webguard"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

const (
	// maxBody is the most that a request may hold, also after decompression.
	maxBody = 32 << 20
	// maxInMemory is the most that all requests under way may hold together.
	maxInMemory = 3 * maxBody
	// assumedBody stands in for the size of a request that does not state it, or is compressed.
	assumedBody = maxBody / 4

	readTimeout   = time.Minute
	acceptTimeout = 20 * time.Second
)

// withBody reads a whole request first, so that one that breaks off leaves nothing behind.
func (s *server) withBody(
	handle func(http.ResponseWriter, *http.Request, []byte) error,
) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		ctx, cancel := context.WithTimeout(r.Context(), acceptTimeout)
		defer cancel()
		size := r.ContentLength
		if size > maxBody {
			return fmt.Errorf("%w; send at most 32 MiB at a time", &http.MaxBytesError{Limit: maxBody})
		}
		decode, err := compression.Decoder(r.Header)
		if err != nil {
			return err
		}
		if size < 0 || decode != nil {
			size = assumedBody
		}
		if !s.room.TryAcquire(size) {
			s.noRoom.Add(1)
			return fmt.Errorf("%w: too much is being received", live.ErrRetry)
		}
		defer s.room.Release(size)
		body, err := readBody(w, r, decode)
		if err != nil {
			return fmt.Errorf("%w: %w", errBadRequest, err)
		}
		return handle(w, r.WithContext(ctx), body)
	}
}

func readBody(w http.ResponseWriter, r *http.Request, decode func(io.Reader) io.Reader) ([]byte, error) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(readTimeout))
	reader := r.Body
	if decode != nil && r.ContentLength != 0 {
		reader = io.NopCloser(decode(http.MaxBytesReader(w, reader, maxBody)))
	}
	var body bytes.Buffer
	body.Grow(int(max(0, r.ContentLength)) + bytes.MinRead)
	_, err := body.ReadFrom(http.MaxBytesReader(w, reader, maxBody))
	return body.Bytes(), err
}

// postCalls takes calls in the named format.
func (s *server) postCalls(format string) func(http.ResponseWriter, *http.Request, []byte) error {
	return func(w http.ResponseWriter, r *http.Request, body []byte) error {
		source, err := s.live.Accept(r.Context(), bytes.NewReader(body), format)
		if err != nil {
			return err
		}
		webguard.JSON(w, http.StatusOK, map[string]any{
			"accepted": source.Calls,
			"rejected": source.Rejected,
			"rejects":  append([]record.Reject{}, source.Rejects...), // a list even when empty
		})
		return nil
	}
}

func (s *server) postOutcomes(w http.ResponseWriter, r *http.Request, body []byte) error {
	outcomes, err := parseOutcomes(body)
	if err != nil {
		return err
	}
	if err := s.live.AddOutcomes(r.Context(), outcomes); err != nil {
		return err
	}
	webguard.JSON(w, http.StatusOK, map[string]int{"accepted": len(outcomes)})
	return nil
}

func parseOutcomes(body []byte) ([]store.SessionOutcome, error) {
	const example = `{"session": "s1", "task_success": true, "handoff": false}`
	var outcomes []store.SessionOutcome
	decoder := json.NewDecoder(bytes.NewReader(body))
	for {
		var outcome store.SessionOutcome
		err := decoder.Decode(&outcome)
		if errors.Is(err, io.EOF) {
			return outcomes, nil
		}
		saysNothing := outcome.TaskSuccess == nil && outcome.Handoff == nil
		if err != nil || outcome.Session == "" || saysNothing {
			return nil, fmt.Errorf("%w: outcome %d should look like %s", errBadRequest, len(outcomes)+1, example)
		}
		outcomes = append(outcomes, outcome)
	}
}

// postTraces answers errors in OTLP's way, not in that of the other routes.
func (s *server) postTraces(w http.ResponseWriter, r *http.Request) {
	otlp, contentType := receiver.NewOTLP(s.live), r.Header.Get("Content-Type")
	answer := s.withBody(func(w http.ResponseWriter, r *http.Request, body []byte) error {
		return otlp.AnswerHTTP(r.Context(), w, contentType, body)
	})
	err := answer(w, r)
	status := statusOf(err)
	if status == http.StatusRequestEntityTooLarge || status == http.StatusUnsupportedMediaType {
		err = cmp.Or(s.live.LoseSpans(r.Context(), err), err)
	}
	if err != nil {
		otlp.FailHTTP(w, contentType, prepareFailure(w, err), err)
	}
}
