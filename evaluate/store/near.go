package store

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// blockSize is how many consecutive values of seq are told apart no further. DuckDB reads 2,048 rows at a time anyway.
const blockSize = 256

// mostRanges keeps a condition quick to plan and to test. Past it, the closest ranges are joined.
const mostRanges = 48

// near is the part of the traffic in which some calls lie, as a condition on seq. DuckDB skips the rest of a table,
// since rows are stored roughly in that order. It takes in other calls too, so it narrows a search and never
// replaces one.
type near struct {
	// blocks has seq / blockSize of the rows, in any order.
	blocks []int64
	// from is the seq from which on every row is near.
	from int64
}

// anywhere is all of the traffic.
var anywhere = near{}

// nearSeqs takes in the rows with these values of seq.
func nearSeqs(seqs []int64) near {
	n := near{from: math.MaxInt64}
	for _, seq := range seqs {
		n.add(seq)
	}
	return n
}

func (n *near) add(seq int64) {
	if block := seq / blockSize; len(n.blocks) == 0 || n.blocks[len(n.blocks)-1] != block {
		n.blocks = append(n.blocks, block)
	}
}

// in puts the condition in place of each {{near}} of a statement.
func (n near) in(statement string) string {
	return strings.ReplaceAll(statement, "{{near}}", n.condition())
}

func (n near) condition() string {
	if n.from == 0 {
		return "true"
	}
	ranges := n.ranges()
	if len(ranges) == 0 {
		return "false"
	}
	parts := make([]string, len(ranges))
	for i, r := range ranges {
		parts[i] = fmt.Sprintf("seq BETWEEN %d AND %d", r.first, r.last)
	}
	// The plain bound is one that DuckDB always uses to skip rows.
	return fmt.Sprintf("(seq >= %d AND (%s))", ranges[0].first, strings.Join(parts, " OR "))
}

type seqRange struct{ first, last int64 }

// ranges are in order and apart, and at most mostRanges.
func (n near) ranges() []seqRange {
	var all []seqRange
	extend := func(r seqRange) {
		if len(all) > 0 && r.first <= all[len(all)-1].last+1 {
			all[len(all)-1].last = r.last
		} else {
			all = append(all, r)
		}
	}
	for _, block := range slices.Sorted(slices.Values(n.blocks)) {
		if first := block * blockSize; first < n.from {
			extend(seqRange{first, first + blockSize - 1})
		}
	}
	if n.from < math.MaxInt64 {
		extend(seqRange{n.from, math.MaxInt64})
	}
	if len(all) <= mostRanges {
		return all
	}

	// Only the widest gaps stay. A gap is named by the range that follows it.
	gaps := make([]int, len(all)-1)
	for i := range gaps {
		gaps[i] = i + 1
	}
	width := func(gap int) int64 { return all[gap].first - all[gap-1].last }
	slices.SortFunc(gaps, func(a, b int) int { return cmp.Compare(width(b), width(a)) })
	gaps = append(gaps[:mostRanges-1], len(all))
	slices.Sort(gaps)
	var joined []seqRange
	start := 0
	for _, gap := range gaps {
		joined = append(joined, seqRange{all[start].first, all[gap-1].last})
		start = gap
	}
	return joined
}
