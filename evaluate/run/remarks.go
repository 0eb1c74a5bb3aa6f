package run

import "time"

// Remarks are what people have said that bears on every run of a data folder, labels aside.
type Remarks struct {
	Acceptances []Acceptance
	Rollbacks   []Rollback
}

// Acceptance is a person's word that a finding is intended.
type Acceptance struct {
	ID, Who, Why string
	Time         time.Time
}

// Rollback says that a policy was taken out of enforcement.
type Rollback struct {
	Digest string    `json:"digest"`
	Time   time.Time `json:"time"`
	Reason string    `json:"reason"`
	// Scope has the agents of the rollout. A verdict on other agents alone is not touched.
	Scope
	// Lifted says that a person has since started a rollout with the policy again.
	Lifted bool `json:"lifted,omitempty"`
}
