package mcplogs

import (
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
)

func FuzzWire(f *testing.F) { readertest.Fuzz(f, Wire) }

func TestACallThatWasCutShortIsRejectedNotLost(t *testing.T) {
	const log = `--> {"jsonrpc":"2.0","id":1,"method":"ping"}
--> {"method":"tools/call","params":{"na`
	readertest.Read(t, Wire.Read, log, nil).Want(t, "", 1)
}
