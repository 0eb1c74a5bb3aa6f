// Package data embeds the synthetic sample that the demo judges.
package data

import "embed"

//go:generate go run ./synthetic/generate

// Sample holds the traffic, labels, policies and scripts of this folder.
//
//go:embed traffic.jsonl labels.csv *.yaml *.sh
var Sample embed.FS
