#!/usr/bin/env bash
# Judges the checked-out policy against the base branch's. Run it at the top of the repository.
# docs/ci.md lists the GATE_* variables. Exit codes: 0 go, 1 no-go, 2 error, 3 inconclusive.
set -Eeuo pipefail
trap 'exit 2' ERR # a failing step must not pass for a no-go

fail() {
  printf 'woulddeny: %s\n' "$1" >&2
  exit 2
}

for name in GATE_POLICY GATE_TRAFFIC GATE_BASE; do
  [[ -n ${!name:-} ]] || fail "$name is not set; see docs/ci.md"
done
policy=$GATE_POLICY thresholds=${GATE_THRESHOLDS:-} labels=${GATE_LABELS:-} from=${GATE_FROM:-base}
[[ $from == base || $from == head ]] || fail "GATE_FROM is \"$from\"; write base or head"
binary=$(command -v "${GATE_BINARY:-woulddeny}") || fail "woulddeny is not installed; put it on PATH or set GATE_BINARY"
[[ $binary == /* ]] || binary=$PWD/$binary
[[ -z $(git rev-parse --show-prefix) ]] || fail "run this at the top of the repository"
base=$(git rev-parse --quiet --verify --end-of-options "$GATE_BASE^{commit}") ||
  fail "the base commit $GATE_BASE is not in this clone; fetch it (fetch-depth: 0, or GIT_DEPTH: 0)"

mkdir -p -- "${GATE_REPORTS:=woulddeny-report}"
reports=$(cd -- "$GATE_REPORTS" && pwd)
# A report that the pull request brought along must not be published as ours.
rm -f -- "$reports"/report.{md,html,xml}
work=$(mktemp -d)
trap 'rm -rf -- "$work"' EXIT
mkdir "$work/base"
ln -s "$PWD" "$work/head"
export GIT_LITERAL_PATHSPECS=1

in_base() { [[ $1 != /* ]] && git cat-file -e "$base:${1%/}" 2>/dev/null; }
in_head() { [[ $1 != /* ]] && git cat-file -e "HEAD:${1%/}" 2>/dev/null; }
copy_from_base() { GIT_INDEX_FILE=$work/index git --work-tree="$work/base" restore --source="$base" --worktree -- "$1"; }

# plain sets path to git's own spelling of a path in the checkout, or else to an absolute one.
# Git finds nothing behind a link or in a submodule, which would then pass for a file that it does not track.
plain() {
  path=$(realpath -ms --relative-base="$PWD" -- "$1")
  in_base "$path" && return
  local real
  real=$(realpath -m --relative-base=. -- "$1")
  if [[ $real != "$path" && ($path != /* || $real != /*) ]]; then
    fail "$1 goes through a symbolic link; name it as $real"
  elif [[ $path != /* && -n $(git -C "$(dirname -- "$path")" rev-parse --show-superproject-working-tree 2>/dev/null) ]]; then
    fail "$1 is in a submodule, which a pull request can move; copy it to a path outside the checkout"
  fi
}

# locate sets found to where a part of the gate is read. A file that git does not track comes from an earlier step of the job.
locate() {
  plain "$1"
  set -- "$path"
  if [[ $from == base ]] && in_base "$1"; then
    [[ -z $(git ls-files --others -- "$1") ]] || fail "$1 also holds files that git does not track, which would be left out; keep them outside the checkout"
    copy_from_base "$1"
    found=base/$1
  elif [[ $from == base ]] && in_head "$1"; then
    fail "$1 is not on the base branch, and a pull request may not supply its own gate; merge it first, or set GATE_FROM (gate-from) to head"
  elif [[ $1 == /* ]]; then
    found=$1
  else
    found=head/$1
  fi
}

# A policy is a file, a folder, or several with commas between. Its baseline is those of them that the base has.
parts=("$policy")
[[ -e $policy ]] || IFS=, read -r -a parts <<<"$policy"
candidate='' baseline=''
for part in "${parts[@]}"; do
  plain "$part"
  [[ (-f $path || -d $path) && $path != /* ]] || fail "$path is not a file or folder in this checkout; give its path from the top of the repository"
  link=$(find "./$path" -type l -print -quit)
  [[ -z $link ]] || fail "$link is a symbolic link, which could lead anywhere; name the policy's files themselves"
  candidate+=${candidate:+,}head/$path
  if in_base "$path"; then
    copy_from_base "$path"
    baseline+=${baseline:+,}base/$path
  fi
done
args=(--candidate "$candidate")
if [[ -n $baseline ]]; then
  args+=(--baseline "$baseline")
else
  echo "$policy is new, so it is compared with allowing everything." >&2
fi
case $thresholds in
'') ;; # check's own default
staging | coding | protect | canary | enforce | production) args+=(--thresholds "$thresholds") ;;
*)
  locate "$thresholds"
  args+=(--thresholds "$found")
  ;;
esac
[[ -z ${GATE_ACCEPT:-} ]] || args+=(--accept "$GATE_ACCEPT")
if [[ -n $labels ]]; then
  locate "$labels"
  args+=(--labels "$found")
fi
locate "$GATE_TRAFFIC"

# Settings can narrow what is counted, so neither woulddeny.yaml nor WOULDDENY_* is read.
unset "${!WOULDDENY_@}"
cd "$work"
status=0
"$binary" check "$found" "${args[@]}" --config /dev/null --data data \
  -o "$reports/report.md" -o "$reports/report.html" -o "$reports/report.xml" || status=$?
exit "$status"
