#!/bin/sh
# Usage: record.sh RELEASED-BINARY ARCHIVE
# Archives the data folder of a serve whose rollout was rolled back from its canary stage, on synthetic calls.
set -eu
woulddeny=$(realpath "$1")
archive=$(realpath "$2")
cd "$(mktemp -d)"
export WOULDDENY_DATA=data WOULDDENY_WHO=operator USER=operator
http=127.0.0.1:17879

calls() { # TOOL FIRST LAST
	for n in $(seq "$2" "$3"); do
		echo "{\"id\":\"c$n\",\"session\":\"s$n\",\"tool\":\"$1\",\"arguments\":{},\"status\":\"ok\"}"
	done
}

echo 'rules: [{type: tool_blocklist, blocked: [rm]}]' >approved.yaml
echo 'rules: [{type: tool_blocklist, blocked: [rm, pay]}]' >next.yaml
{ calls read 1 297 && calls rm 298 300; } >calls.jsonl
"$woulddeny" check - --candidate approved.yaml <calls.jsonl || true
"$woulddeny" label harmful --source synthetic c298 c299 c300

"$woulddeny" serve --candidate next.yaml --listen "$http" --nats-listen 127.0.0.1:14223 &
pid=$!
trap 'kill "$pid" 2>/dev/null || true' EXIT
until curl -fs "$http/healthz"; do
	kill -0 "$pid"
	sleep 0.2
done
calls read 301 600 | curl -fsS --data-binary @- "$http/v1/calls"
until curl -s "$http/v1/verdict" | grep -q '"calls":300'; do sleep 0.2; done
"$woulddeny" rollout start next.yaml --approved approved.yaml --canary-tools read --high-risk pay --why "a first try"
"$woulddeny" rollout promote --force "monitor stops nothing"
"$woulddeny" rollout promote --force "the canary is small"
"$woulddeny" rollout rollback --why "payments are failing"
"$woulddeny" rollout status --format json >status.json
kill "$pid"
wait "$pid" || true

rm calls.jsonl
find data -type s -delete
tar --owner=0 --group=0 --numeric-owner -czf "$archive" -- *
