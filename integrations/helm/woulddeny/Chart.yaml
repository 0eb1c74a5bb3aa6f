apiVersion: v2
name: woulddeny
description: A shadow run of tool-call policies, with woulddeny serve and its workers on an outside NATS
type: application
version: 0.1.0
kubeVersion: ">=1.25.0-0"
