// Package stats bounds rates, differences and quantiles on traffic whose calls come in sessions. It assumes that
// sessions are independent of each other, and nothing about the calls within one. Seeded simulations test each
// method's coverage on clustered traffic.
//
// A rate has k events among m calls in each session. Its bound is found in three steps:
//
//  1. Add an imagined session of size w = Σm²/Σm: all events for the upper bound, and none for the lower. For the upper
//     bound of a policy with state, w is the largest m, since a budget's denials gather in long sessions.
//  2. With N = Σm, p = Σk/N and V = Σ(k − pm)²/N², the effective size is n = min(N, p(1 − p)/V).
//  3. The bound is a quantile of Beta(pn, (1 − p)n). With one call in each session this is Clopper-Pearson.
//
// The other bounds build on that one:
//
//   - A live run uses Robbins' beta-binomial mixture on the same p and n, which holds at every look.
//   - A difference on the same calls bounds the share that rose and the share that fell, each at half the risk, and
//     combines the worst ends. A canary and its control group are bounded in the same way.
//   - A count for each session takes every session to be as long as the longest, bounds that rate, and multiplies by
//     the length. So it needs more traffic than the rate does.
//   - A quantile of time bounds the share of calls above each edge of buckets 4% wide, and inverts that. Calls count
//     as independent there, unless the policy can keep them waiting.
package stats
