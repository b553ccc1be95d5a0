# For checks that run programs in the background. Gives them $scratch, and ends and removes all of
# it when the check exits.

scratch=$(mktemp -d)
trap 'jobs -p | xargs -r kill; wait; rm -rf "$scratch"' EXIT

# start PREFIX COMMAND...: waits until COMMAND prints PREFIX, and sets $address to the rest of that
# line.
start() {
  local output
  output=$(mktemp -p "$scratch")
  "${@:2}" >"$output" &
  until address=$(grep -oP "^$1\K.+" "$output"); do
    kill -0 $!
    sleep 0.1
  done
}
