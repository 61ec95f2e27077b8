#!/usr/bin/env bash
# Builds dnsmasq from Debian's source package, and lays out a folder to fuzz it in.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=../debian.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../debian.sh"

start dnsmasq "$@"
get_source dnsmasq
# The makefile ignores the environment, and links without CFLAGS, which a sanitizer needs.
step "compiling" make -C "$src" -j "$(nproc)" CC="$CC" CFLAGS="$CFLAGS" LDFLAGS="$CFLAGS ${LDFLAGS:-}"

lay_out "$src/src/dnsmasq"
install -m 644 -- "$example/dnsmasq.conf" "$run"
settle udp://127.0.0.1/5353 ./dnsmasq --no-daemon --conf-file=dnsmasq.conf
finish
