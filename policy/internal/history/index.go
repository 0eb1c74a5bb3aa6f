package history

import (
	"encoding/binary"
	"math"

	"github.com/zeebo/xxh3"
)

// fewestIndexed is the length below which going through a log is cheaper than an index of it.
const fewestIndexed = 16

// Index finds or starts an engine's index of the log, which is not saved. The calls that it has seen never change or
// move. It is nil for a short log, and while a call is running.
func Index[T any](l *Log) *T {
	if len(l.calls) < fewestIndexed || l.running > 0 {
		return nil
	}
	index, ok := l.index.(*T)
	if !ok {
		index = new(T)
		l.index = index
	}
	return index
}

// A Key stands for a sequence of values in an index, however long they are. The zero value is the empty sequence.
type Key struct{ hash xxh3.Uint128 }

func (k Key) with(kind byte, value xxh3.Uint128) Key {
	data := append(make([]byte, 0, 33), kind)
	for _, word := range [...]uint64{k.hash.Hi, k.hash.Lo, value.Hi, value.Lo} {
		data = binary.LittleEndian.AppendUint64(data, word)
	}
	return Key{xxh3.Hash128(data)}
}

// WithText adds a text.
func (k Key) WithText(text string) Key { return k.with('t', xxh3.HashString128(text)) }

// WithNumber adds a number.
func (k Key) WithNumber(n float64) Key {
	if n == 0 {
		n = 0 // and not -0
	}
	return k.with('n', xxh3.Uint128{Lo: math.Float64bits(n)})
}

// WithFlag adds true or false.
func (k Key) WithFlag(flag bool) Key {
	if flag {
		return k.with('y', xxh3.Uint128{})
	}
	return k.with('f', xxh3.Uint128{})
}

// WithOther adds a value of any other kind. All of those give one key.
func (k Key) WithOther() Key { return k.with('o', xxh3.Uint128{}) }

// IsExact reports whether a float64 of that size tells all whole numbers apart.
func IsExact(n float64) bool { return math.Abs(n) < 1<<53 }
