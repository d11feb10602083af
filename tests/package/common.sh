# Sourced by the checks in this folder. Each works in a fresh folder outside the checkout.
set -euo pipefail

source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
examples=$source_dir/examples/package
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

die() {
  echo "$*" >&2
  exit 1
}

# quietly COMMAND...: shows the output only of a failure.
quietly() {
  "$@" >"$work/log" 2>&1 || die "$(cat "$work/log")"$'\n'"failed: $*"
}

# expect_last_line TEXT COMMAND...
expect_last_line() {
  quietly "${@:2}"
  [[ $(tail -n 1 "$work/log") == "$1" ]] || die "$(cat "$work/log")"$'\n'"expected: $1"
  echo "ok: $1"
}

# expect_failure TEXT COMMAND...: CMake wraps its messages, so white space does not count.
expect_failure() {
  ! "${@:2}" >"$work/log" 2>&1 || die "should have failed: ${*:2}"
  [[ $(tr -s '[:space:]' ' ' <"$work/log") == *"$1"* ]] || die "$(cat "$work/log")"$'\n'"expected: $1"
  echo "ok: $1"
}

# snippet PAGE LANGUAGE N: the Nth block of that language in a page of docs/.
snippet() {
  awk -v fence='```'"$2" -v n="$3" '/^```$/ { on = 0 } on; $0 == fence { on = ++seen == n }' \
    "$source_dir/docs/$1"
}

# install_and_move BUILD COMPONENT...: installs, then moves the prefix to $prefix.
install_and_move() {
  for component in "${@:2}"; do
    quietly cmake --install "$1" --component "$component" --prefix "$work/first"
  done
  prefix=$work/moved
  mv "$work/first" "$prefix"
}

# build_project SOURCE NAME [CMAKE_OPTION...]: builds in $work/NAME.
build_project() {
  quietly cmake -S "$1" -B "$work/$2" -DCMAKE_PREFIX_PATH="${prefix:-}" "${@:3}"
  quietly cmake --build "$work/$2"
}
