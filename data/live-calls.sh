#!/bin/sh
# Prints 600 synthetic one-call sessions of the agent "support", made just now. The argument keeps their names apart.
now=$(date -u +%Y-%m-%dT%H:%M:%S.%NZ)
for n in $(seq 600); do
  printf '{"id":"1","session":"%s-%s","time":"%s","agent":"support","tool":"get_order","arguments":{},"status":"ok"}\n' \
    "$1" "$n" "$now"
done
