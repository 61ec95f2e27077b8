#!/usr/bin/env bash
# Builds Redis from Debian's source package, and lays out a folder to fuzz it in.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=../debian.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../debian.sh"

packages=(libjemalloc-dev:/usr/include/jemalloc/jemalloc.h)

compile() {
	# The system's jemalloc is what Debian links. A sanitizer has to be the allocator itself.
	local allocator=jemalloc
	[[ $CFLAGS != *-fsanitize=* ]] || allocator=libc
	# The makefiles link without CFLAGS, which a sanitizer needs.
	LDFLAGS="$CFLAGS ${LDFLAGS:-}" make -C "$src/src" -j "$(nproc)" redis-server \
		CC="$CC" OPTIMIZATION= MALLOC="$allocator" USE_SYSTEM_JEMALLOC=yes USE_SYSTEMD=no
}

start redis "$@"
get_source redis
step "compiling" compile

lay_out "$src/src/redis-server"
mkdir -p -- "$run/data"
install -m 644 -- "$example/redis.conf" "$run"
settle tcp://127.0.0.1/6379 ./redis-server redis.conf
finish
