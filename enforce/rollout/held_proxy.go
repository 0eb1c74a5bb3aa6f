package rollout

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"

	"github.com/woulddeny/woulddeny/toolcall"
)

// While a proxy holds a call, it answers requests on the call's subject. That shows that it is alive, and lets an
// approver read arguments that are stored nowhere unmasked. An empty request gets an empty answer. A number gets a
// piece of the arguments from that offset on.
const heldSubject = "woulddeny.held."

func (s *Store) answerFor(call *toolcall.Call) (stop func(), err error) {
	arguments := string(call.Arguments)
	subscription, err := s.conn.Subscribe(heldSubject+call.ID, func(request *nats.Msg) {
		piece := ""
		if offset, err := strconv.Atoi(string(request.Data)); err == nil && offset >= 0 && offset < len(arguments) {
			piece = arguments[offset:min(len(arguments), offset+int(s.conn.MaxPayload()/2))]
		}
		_ = request.Respond([]byte(piece)) // the asker takes silence for a proxy that has gone
	})
	return func() { _ = subscription.Unsubscribe() }, err
}

func (s *Store) askProxy(ctx context.Context, id, request string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, heldTimeout)
	defer cancel()
	answer, err := s.conn.RequestWithContext(ctx, heldSubject+id, []byte(request))
	if err != nil {
		return nil, fmt.Errorf("the proxy does not answer: %w", err)
	}
	return answer.Data, nil
}

func (s *Store) proxyWaits(ctx context.Context, h Held) bool {
	_, err := s.askProxy(ctx, h.ID, "")
	return err == nil
}

// Reveal gives a waiting call's arguments, whole and unmasked.
func (s *Store) Reveal(ctx context.Context, id string) (string, error) {
	if _, _, err := s.waitingCall(ctx, id); err != nil {
		return "", err
	}
	var arguments []byte
	for len(arguments) <= toolcall.MaxSize {
		piece, err := s.askProxy(ctx, id, strconv.Itoa(len(arguments)))
		if len(piece) == 0 {
			return string(arguments), err
		}
		arguments = append(arguments, piece...)
	}
	return "", errors.New("the proxy's answer is longer than a call can be")
}
