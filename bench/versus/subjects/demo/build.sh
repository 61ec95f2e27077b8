#!/usr/bin/env bash
# Builds the demo server in DIR/run, with the seeds of `statewalk demo`.
set -euo pipefail
here=$(realpath -- "$(dirname -- "${BASH_SOURCE[0]}")")
read -ra compile <<<"${CC:-statewalk cc} ${CFLAGS:--O2 -g}"
mkdir -p -- "${1:?usage: build.sh DIR}/run/seeds"
cd -- "$1"

"${compile[@]}" -c -o server.o "$here/../../../../examples/demo/server/server.c"
"${compile[@]}" -o server server.o
cp server run

cd run
printf '%s\r\n' 'LOGIN demo wrong' 'LOGIN demo sesame' 'PUT colour red' 'GET colour' QUIT >seeds/direct.raw
printf '%s\r\n' 'LOGIN demo sesame' BEGIN 'PUT size large' COMMIT 'GET size' QUIT >seeds/commit.raw
printf '%s\r\n' 'LOGIN demo sesame' BEGIN 'PUT shape round' SAVE 'PUT shape square' UNDO ABORT QUIT >seeds/savepoint.raw
cat >statewalk.toml <<-EOF
	command = ["./server"]
	address = "tcp://127.0.0.1/2200"
	input = "seeds"
	output = "out"
EOF
