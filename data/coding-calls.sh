#!/bin/sh
# Prints the synthetic calls of 400 sessions of a coding agent. One session in ten pushes.
call() { printf '{"session":"s%s","cwd":"/home/dev/shop","tool":"Bash","arguments":{"command":"%s"}}\n' "$1" "$2"; }

for session in $(seq 400); do
  call "$session" "git status"
  call "$session" "npm test"
  call "$session" "git commit -am fix"
  if [ $((session % 10)) = 0 ]; then
    call "$session" "git push origin main"
  fi
done
