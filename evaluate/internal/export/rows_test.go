package export

import (
	"errors"
	"testing"
)

func TestRowsKeepTheirOrderUntilEitherSideFails(t *testing.T) {
	failure := errors.New("failed")
	for _, c := range []struct{ produced, used int }{{1000, 1 << 30}, {1 << 30, 700}} {
		count := 0
		err := beside(t.Context(), func(pass func(int) error) error {
			for n := range c.produced {
				if err := pass(n); err != nil {
					return err
				}
			}
			return failure
		}, func(n int) error {
			if n != count {
				t.Fatalf("row %d came in place %d", n, count)
			}
			if count == c.used {
				return failure
			}
			count++
			return nil
		})
		if !errors.Is(err, failure) || count != min(c.produced, c.used) {
			t.Errorf("%+v: got %v after %d rows", c, err, count)
		}
	}
}
