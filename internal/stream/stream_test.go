package stream

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func embedded(t *testing.T) *Bus {
	t.Helper()
	bus, err := Connect(Config{Dir: t.TempDir()})
	testkit.OK(t, err)
	t.Cleanup(bus.Close)
	return bus
}

func TestAPipeKeepsOrderAndTakesBatchesPastTheServersLimit(t *testing.T) {
	bus := embedded(t)
	pipe, err := bus.NewPipe(t.Context(), "test")
	testkit.OK(t, err)
	defer pipe.Close()
	sent := [][]byte{[]byte("small"), bytes.Repeat([]byte("x"), int(bus.Conn.MaxPayload())+1), []byte("last")}

	var sending errgroup.Group
	sending.Go(func() (err error) {
		for partition, batch := range sent {
			err = errors.Join(err, pipe.Send(t.Context(), partition, batch))
		}
		return errors.Join(err, pipe.End(t.Context()))
	})
	received := 0
	testkit.OK(t, pipe.Receive(t.Context(), func(partition int, batch []byte) error {
		if partition != received || !bytes.Equal(batch, sent[received]) {
			t.Errorf("batch %d came for partition %d with %d bytes", received, partition, len(batch))
		}
		received++
		return nil
	}))
	testkit.OK(t, sending.Wait())
	if received != len(sent) {
		t.Errorf("received %d batches of %d", received, len(sent))
	}
}

func TestAFullStreamRefusesAndKeepsWhatItHas(t *testing.T) {
	bus := embedded(t)
	live, err := bus.CreateLive(t.Context(), 1000)
	testkit.OK(t, err)
	batch := make([]byte, 600)
	_, err = live.Publish(t.Context(), ArrivalsSubject, batch, nil)
	testkit.OK(t, err)
	if _, err := live.Publish(t.Context(), ArrivalsSubject, batch, nil); !IsFull(err) {
		t.Errorf("a full stream answered %v", err)
	}

	again, err := bus.CreateLive(t.Context(), 5000)
	testkit.OK(t, err)
	state, err := again.State(t.Context(), again.Arrivals)
	testkit.OK(t, err)
	if state.Msgs != 1 || again.Epoch != live.Epoch || again.ArrivalsEpoch != live.ArrivalsEpoch {
		t.Errorf("with a new limit the stream has %d messages, or another epoch", state.Msgs)
	}
}

func TestAnotherFormatIsRefused(t *testing.T) {
	for _, format := range []string{"", "1", "99"} {
		_, err := (&Codec{format: liveFormat}).Unwrap(t.Context(), nats.Header{FormatHeader: {format}}, nil)
		if err == nil || !strings.Contains(err.Error(), "upgrade") {
			t.Errorf("format %q: got %v", format, err)
		}
	}
}

func TestHostsLeavesOutCredentials(t *testing.T) {
	if got := Hosts("nats://user:secret@a:4222,token@b:4222"); got != "a:4222,b:4222" {
		t.Errorf("got %q", got)
	}
}
