#!/usr/bin/env bash
# Builds memcached from Debian's source package, and lays out a folder to fuzz it in.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=../debian.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../debian.sh"

packages=(libevent-dev:/usr/include/event.h)

configure() (
	cd -- "$src" && ./configure --disable-docs --disable-coverage --disable-dependency-tracking
)

start memcached "$@"
get_source memcached
step "configuring" configure
step "compiling" make -C "$src" -j "$(nproc)" memcached

lay_out "$src/memcached"
# Started as root, as it is in the sandbox, memcached wants a user to become.
settle tcp://127.0.0.1/11211 ./memcached -l 127.0.0.1 -p 11211 -u nobody
finish
