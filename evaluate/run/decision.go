package run

// DecisionRow is one subject's decision on one call, on the stream and in the database.
// Seq and Subject identify it within its run.
type DecisionRow struct {
	// Record is the digest of the record that was decided.
	Subject, Seq, Record int64
	// Monitor and Enforce are the ids of the outcomes.
	Monitor, Enforce int64
	// Nanos is negative if the decision was not timed. WaitNanos is what ENFORCE adds to it.
	Nanos, WaitNanos         int64
	MonitorCost, EnforceCost float64
}
