-- Each start of a rollout, for reports. The body is JSON, and is copied from NATS at every step.
CREATE TABLE rollouts (name VARCHAR, started TIMESTAMP, body VARCHAR);
