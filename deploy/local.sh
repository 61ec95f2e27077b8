#!/usr/bin/env bash
# Runs NATS, ClickHouse and the four stages as processes on loopback, until Ctrl-C.
set -euo pipefail

usage() {
	cat <<EOF
usage: $0 [-n EXECUTORS] [-o DIR] [FLAGS] [-i SEEDS -- SERVER [ARGS]]

Without a server, it builds and fuzzes the demo.
  -n EXECUTORS   how many (default: 2)
  -o DIR         keep the log and the archive here; the same DIR again resumes (default: a new temporary folder)
  FLAGS          those of \`statewalk submit\`, such as -x FILE; the executors get those that concern the server

It uses statewalk and nats-server from PATH, and builds with Go what is not there.
EOF
}

fail() {
	printf '%s: %s\n' "$0" "$1" >&2
	exit "${2:-1}"
}

deploy=$(dirname -- "$(realpath -- "${BASH_SOURCE[0]}")")
readonly deploy checkout=${deploy%/*} campaign=local patience=60
executors=2 dir='' submit_flags=() server_flags=() server=()
private='' stages=() stores=() passing=()
declare -A names=()

parse_arguments() {
	while (($#)); do
		case $1 in
		-h | --help) usage && exit ;;
		--)
			server=("${@:2}")
			((${#server[@]})) || fail "no server follows --" 2
			break
			;;
		-n | -o | -N | --address | --start-timeout | --reset | --real | --writable | --readable)
			[[ -n ${2-} ]] || fail "$1 needs a value" 2
			case $1 in
			-n) executors=$2 ;;
			-o) dir=$2 ;;
			*) server_flags+=("$1" "$2") ;;
			esac
			shift
			;;
		-N?* | --address=* | --start-timeout=* | --reset=* | --real=* | --writable=* | --readable=* | --unprivileged* | --no-sandbox*) server_flags+=("$1") ;;
		--nats* | --campaign*) fail "${1%%=*} is set by this script" 2 ;;
		*) submit_flags+=("$1") ;;
		esac
		shift
	done
	[[ $executors =~ ^[1-9][0-9]{0,2}$ ]] || fail "-n takes 1 to 999" 2
	if ((${#server[@]})) && [[ -n $dir && $(realpath -m -- "$dir")/ == "$(pwd -P)"/* ]]; then
		fail "-o is inside the server's working folder, which each executor copies; name another place" 2
	fi
}

find_programs() {
	clickhouse=("$(PATH=$PATH:/usr/sbin:$checkout/.tools/clickhouse command -v "${STATEWALK_CLICKHOUSE_SERVER:-clickhouse-server}" || command -v clickhouse)") ||
		fail "no ClickHouse: install it, or name it in STATEWALK_CLICKHOUSE_SERVER; scripts/test gets one"
	[[ ${clickhouse[0]##*/} != clickhouse ]] || clickhouse+=(server)
	nats=$(command -v nats-server || go -C "$checkout" tool -n nats-server) || fail "no nats-server: put it, or Go, on PATH"
	if ! statewalk=$(command -v statewalk); then
		statewalk=$checkout/bin/statewalk
		go -C "$checkout" build -o bin/ ./cmd/statewalk || fail "no statewalk: put it, or Go, on PATH"
	fi
}

# start LIST NAME COMMAND... keeps the command from the terminal's Ctrl-C, so that all end in order.
start() {
	local -n list=$1
	setsid setpriv --pdeathsig TERM "${@:3}" >>"$dir/logs/$2.log" 2>&1 </dev/null 9>&- &
	list+=("$!")
	names[$!]=$2
}

running() {
	kill -0 "$1" 2>/dev/null
}

check_running() {
	local pid
	for pid in "${stores[@]}" "${stages[@]}"; do
		running "$pid" && continue
		tail -n 5 -- "$dir/logs/${names[$pid]}.log" >&2
		fail "${names[$pid]} has ended; its log is in $dir/logs"
	done
}

# await WHAT TEST...
await() {
	local deadline=$((SECONDS + patience))
	until "${@:2}" 2>/dev/null; do
		check_running
		((SECONDS < deadline)) || fail "$1 has not started in $patience s; see $dir/logs"
		sleep 0.1
	done
}

# stop PID...
stop() {
	local pid deadline=$((SECONDS + 30))
	for pid; do
		! running "$pid" || kill -TERM "$pid" || true
	done
	for pid; do
		while running "$pid" && ((SECONDS < deadline)); do sleep 0.1; done
		! running "$pid" || kill -KILL "$pid" || true
		wait "$pid" || true
	done
}

finish() {
	trap '' INT TERM HUP PIPE
	set +e
	stop "${passing[@]}"
	if [[ -v submitted ]]; then
		echo "draining" >&2
		timeout 30 "$statewalk" stop
	fi
	stop "${stages[@]}"
	stop "${stores[@]}"
	rm -rf -- "$private"
	[[ ! -v submitted ]] || printf 'Resume with -o %q\n' "$dir"
}

new_password() {
	od -An -N24 -tx1 /dev/urandom | tr -d ' \n'
}

listening() {
	(: <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null
}

start_nats() {
	local password
	password=$(new_password)
	printf '%s\n' "$password" >"$private/nats-password"
	NATS_QUOTED_PASSWORD=\"$password\" start stores nats "$nats" --config "$deploy/config/nats.conf" \
		--addr 127.0.0.1 --port -1 --ports_file_dir "$private" --store_dir "$dir/nats"
	await NATS read_nats_url
}

read_nats_url() {
	nats_url=$(grep -ho 'nats://[0-9.:]*' "$private"/*.ports)
}

start_clickhouse() {
	local password hash port
	password=$(new_password)
	# ClickHouse copies its configuration among its data, which a fuzzed server may be able to read.
	hash=$(printf %s "$password" | sha256sum)
	sed "s|<password .*/>|<password_sha256_hex>${hash%% *}</password_sha256_hex>|" "$deploy/config/clickhouse-users.xml" >"$private/clickhouse-users.xml"
	cp -- "$deploy/config/clickhouse.xml" "$private"
	# It cannot choose a port itself. These are below the ones that the kernel hands out.
	while port=$((20000 + RANDOM % 10000)) && listening "$port"; do :; done
	CLICKHOUSE_LISTEN=127.0.0.1 CLICKHOUSE_PORT=$port CLICKHOUSE_DATA=$dir/clickhouse/ CLICKHOUSE_WATCHDOG_ENABLE=0 \
		start stores clickhouse "${clickhouse[@]}" --config-file="$private/clickhouse.xml"
	await ClickHouse listening "$port"
	clickhouse_url=clickhouse://statewalk:$password@127.0.0.1:$port/statewalk
}

build_demo() {
	mkdir -p -- "$dir/demo"
	"$statewalk" cc -O2 -g -o "$dir/demo/server" "$checkout/examples/demo/server/server.c"
	workplace=$dir/demo server=(./server)
	submit_flags=(-i "$deploy/demo/seeds" -x "$deploy/demo/dictionary" "${submit_flags[@]}")
}

submit() {
	# In the background, since a trap waits for a command in the foreground.
	env -C "$workplace" "$statewalk" submit "${submit_flags[@]}" "${server_flags[@]}" -- "${server[@]}" 9>&- &
	passing=("$!")
	wait "$!"
	passing=() submitted=yes
}

start_stages() {
	local i
	start stages scheduler "$statewalk" scheduler
	start stages analyzer "$statewalk" analyzer
	STATEWALK_CLICKHOUSE=$clickhouse_url start stages archiver "$statewalk" archiver
	for ((i = 1; i <= executors; i++)); do
		start stages "executor-$i" env -C "$workplace" "$statewalk" executor "${server_flags[@]}" -- "${server[@]}"
	done
}

parse_arguments "$@"
find_programs
unset "${!STATEWALK_NATS@}" STATEWALK_CLICKHOUSE STATEWALK_LISTEN
[[ -n $dir ]] || dir=$(mktemp -d -t statewalk-local.XXXXXX)
dir=$(realpath -m -- "$dir")
(umask 077 && mkdir -p -- "$dir/logs" "$dir/nats" "$dir/clickhouse")
exec 9<"$dir"
flock -n 9 || fail "$dir is in use"

trap finish EXIT
trap 'exit 0' INT TERM HUP
# The passwords last for one run, and lie in /tmp, of which the sandbox shows nothing unasked.
private=$(mktemp -d /tmp/statewalk-secrets.XXXXXX)
workplace=$PWD
((${#server[@]})) || build_demo
start_nats
start_clickhouse
export STATEWALK_NATS=$nats_url STATEWALK_NATS_USER=statewalk STATEWALK_NATS_PASSWORD_FILE=$private/nats-password STATEWALK_CAMPAIGN=$campaign
submit
start_stages

for name in "${!STATEWALK_NATS@}" STATEWALK_CAMPAIGN; do
	printf 'export %s=%q\n' "$name" "${!name}"
done >"$private/env"
printf 'export STATEWALK_CLICKHOUSE=%q\n' "$clickhouse_url" >>"$private/env"
cat <<EOF

Executors: $executors. Logs: $dir/logs. Ctrl-C ends it all. In another shell:
  source $private/env
  ${statewalk@Q} status
  ${statewalk@Q} findings
  ${statewalk@Q} sql 'SELECT count() FROM executions'
EOF
wait -n "${stores[@]}" "${stages[@]}" || true
check_running
