#!/bin/sh
# Usage: take-over.sh RELEASED-BINARY EARLIER-ARCHIVE ARCHIVE
# Archives an earlier release's data folder after a later serve has taken it over, and was killed before any worker ran.
set -eu
woulddeny=$(realpath "$1")
earlier=$(realpath "$2")
archive=$(realpath "$3")
cd "$(mktemp -d)"
tar -xzf "$earlier"
http=127.0.0.1:17878

"$woulddeny" serve --data data --candidate next.yaml --listen "$http" --nats-listen 127.0.0.1:14222 --replay=false \
	--window 36500d --session-idle 36500d --retain 0 --silence 0 &
pid=$!
until curl -fs "$http/healthz"; do
	kill -0 "$pid"
	sleep 0.2
done
kill -9 "$pid"
wait "$pid" || true

find data -type s -delete
tar --owner=0 --group=0 --numeric-owner -czf "$archive" -- *
