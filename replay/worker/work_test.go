package worker

import (
	"bytes"
	"slices"
	"testing"
)

func FuzzWork(f *testing.F) {
	f.Add((&Work{Forget: []int64{7, -2}, Records: []byte("records")}).Encode())
	f.Add((&Work{ForgetAll: true}).Encode())
	f.Add([]byte{9, 0, 0, 0, 0, 0, 0, 1})
	f.Fuzz(func(t *testing.T, body []byte) {
		work, err := decodeWork(body)
		if err != nil {
			return
		}
		again, err := decodeWork(work.Encode())
		same := again.ForgetAll == work.ForgetAll && slices.Equal(again.Forget, work.Forget)
		if err != nil || !same || !bytes.Equal(again.Records, work.Records) {
			t.Errorf("%+v came back as %+v, %v", work, again, err)
		}
	})
}
