#!/bin/sh
# Prints the synthetic calls of 400 sessions of a coding agent. One session in ten pushes.

# call SESSION STEP COMMAND MILLISECONDS. Each step's turn reads more of the session from the cache.
call() {
  printf '{"session":"s%s","cwd":"/home/dev/shop","tool":"Bash","arguments":{"command":"%s"},' "$1" "$3"
  printf '"duration_ms":%s,' "$4"
  printf '"turn":{"id":"s%s-%s","model":"synthetic-model-1","input_tokens":%s,' "$1" "$2" $((200 + $1 % 7 * 50))
  printf '"cache_read_tokens":%s,"output_tokens":150,"duration_ms":%s}}\n' $((18000 + $2 * 600)) $((3000 + $1 % 5 * 700))
}

for session in $(seq 400); do
  call "$session" 1 "git status" 100
  call "$session" 2 "npm test" 90000
  call "$session" 3 "git commit -am fix" 400
  if [ $((session % 10)) = 0 ]; then
    call "$session" 4 "git push origin main" 2000
  fi
done
