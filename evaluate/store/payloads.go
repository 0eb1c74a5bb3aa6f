package store

import (
	"cmp"

	"github.com/woulddeny/woulddeny/evaluate/internal/vault"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// DropPayloads makes this process store calls without their arguments and results. It still finds those of the latest
// calls when it reads them back: up to twice holdBytes, or all if that is 0. It must come before any other use.
func (f *Folder) DropPayloads(holdBytes int64) { f.payloads = vault.New(f.Scratch(), holdBytes) }

// AgePayloads forgets the payloads of the calls that were stored before it was last called.
func (f *Folder) AgePayloads() { f.payloads.Age() }

// HasPayloads reports whether any stored call has its arguments or its result.
func (s *Store) HasPayloads() (bool, error) {
	has, err := s.conn.Int(sql("has_payloads"))
	return has != 0, err
}

// asStored gives the record that the database may have. The one given is shared, and stays whole.
func (s *Store) asStored(whole *record.Record) (_ *record.Record, err error) {
	if s.payloads == nil {
		return whole, nil
	}
	r := *whole
	r.DropPayloads(func(fingerprint string, payload toolcall.JSON) {
		err = cmp.Or(err, s.payloads.Put(fingerprint, string(payload)))
	})
	return &r, err
}

func (s *Store) restorePayloads(r *record.Record) {
	if s.payloads != nil && r.Fingerprints != "" {
		r.RestorePayloads(func(fingerprint string) toolcall.JSON { return toolcall.JSON(s.payloads.Get(fingerprint)) })
	}
}
