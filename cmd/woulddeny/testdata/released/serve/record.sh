#!/bin/sh
# Usage: record.sh RELEASED-BINARY ARCHIVE
# Archives the data folder of a serve that was killed during a rollout, with synthetic calls still waiting.
set -eu
woulddeny=$(realpath "$1")
archive=$(realpath "$2")
cd "$(mktemp -d)"
export WOULDDENY_DATA=data WOULDDENY_WHO=operator USER=operator
http=127.0.0.1:17878

calls() { # TOOL FIRST LAST
	for n in $(seq "$2" "$3"); do
		echo "{\"id\":\"c$n\",\"session\":\"s$n\",\"tool\":\"$1\",\"arguments\":{},\"status\":\"ok\"}"
	done
}
send() { calls "$@" | curl -fsS --data-binary @- "$http/v1/calls"; }
serve() {
	"$woulddeny" serve --candidate next.yaml --listen "$http" --nats-listen 127.0.0.1:14222 "$@" &
	pid=$!
	until curl -fs "$http/healthz"; do
		kill -0 "$pid"
		sleep 0.2
	done
}
crash() {
	kill -9 "$pid"
	wait "$pid" || true
}

echo 'rules: [{type: tool_blocklist, blocked: [rm]}]' >approved.yaml
echo 'rules: [{type: tool_blocklist, blocked: [rm, pay]}]' >next.yaml
{ calls read 1 297 && calls rm 298 300; } >calls.jsonl
"$woulddeny" check - --candidate approved.yaml <calls.jsonl || true
"$woulddeny" label harmful --source synthetic c298 c299 c300
"$woulddeny" report --format json >approval.json

serve
send read 301 330
send pay 331 340
until curl -fs "$http/v1/verdict" | grep -q '"calls":40'; do sleep 0.2; done
"$woulddeny" rollout start next.yaml --approved approved.yaml --canary-tools read --high-risk pay --why "a first try"
"$woulddeny" rollout promote --force "monitor stops nothing"
"$woulddeny" rollout freeze clerk
"$woulddeny" rollout status --format json >status.json
crash

serve --replay=false
send read 341 355
send pay 356 360
crash

rm calls.jsonl
find data -type s -delete
tar --owner=0 --group=0 --numeric-owner -czf "$archive" -- *
