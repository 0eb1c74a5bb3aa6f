#!/bin/sh
# Usage: record.sh RELEASED-BINARY ARCHIVE
# Archives the data folder of a check on part of the synthetic sample, with labels, a finished random sample and an
# accepted finding.
set -eu
woulddeny=$(realpath "$1")
archive=$(realpath "$2")
sample=$(realpath "$(dirname "$0")/../../../../data")
cd "$(mktemp -d)"
export WOULDDENY_DATA=data WOULDDENY_WHO=operator USER=operator
http=127.0.0.1:17878

head -n 400 "$sample/traffic.jsonl" >calls.jsonl
cp "$sample/current.yaml" "$sample/fixed.yaml" .
# The calls name this tool get_order, which makes the rule a finding.
echo '  - {type: tool_blocklist, blocked: [GetOrder]}' >>fixed.yaml
"$woulddeny" check - --baseline current.yaml --candidate fixed.yaml <calls.jsonl || true
"$woulddeny" label harmful --tool export_customers --source synthetic

allowed=$("$woulddeny" label | awk '/\(allowed\)/ { print $1 }')
drawn=$("$woulddeny" label --group "$allowed" --sample 20 | awk '$1 ~ /^k[0-9a-f]+$/ { print $1 }')
# shellcheck disable=SC2086
"$woulddeny" label benign --source synthetic $drawn

finding=$("$woulddeny" report --format json | grep -o '"s-[0-9a-f]*"' | head -n 1 | tr -d '"')
"$woulddeny" review --listen "$http" &
pid=$!
trap 'kill "$pid" 2>/dev/null || true' EXIT
until curl -fs "$http/review/" >/dev/null; do
	kill -0 "$pid"
	sleep 0.2
done
curl -fsS -d "id=$finding" -d "why=it is meant" "$http/review/do/accept" >/dev/null
kill "$pid"
wait "$pid" || true

"$woulddeny" report --format json >report.json || true
"$woulddeny" decisions >decisions.jsonl
"$woulddeny" label --export labels.csv
rm current.yaml fixed.yaml
tar --owner=0 --group=0 --numeric-owner -czf "$archive" -- *
