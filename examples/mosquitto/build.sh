#!/usr/bin/env bash
# Builds Mosquitto from Debian's source package, and lays out a folder to fuzz it in.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=../debian.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../debian.sh"

start mosquitto "$@"
get_source mosquitto
# The makefile links without CFLAGS, which a sanitizer needs.
step "compiling" make -C "$src/src" -j "$(nproc)" mosquitto LDFLAGS="$CFLAGS ${LDFLAGS:-}" \
	WITH_TLS=no WITH_CJSON=no WITH_WEBSOCKETS=no WITH_WRAP=no WITH_SYSTEMD=no WITH_BUNDLED_DEPS=yes

lay_out "$src/src/mosquitto"
install -m 644 -- "$example/mosquitto.conf" "$example/acl" "$run"
# Built without TLS, Mosquitto takes passwords as plain text.
echo fuzz:fuzz >"$run/passwords"
settle tcp://127.0.0.1/1883 ./mosquitto -c mosquitto.conf
finish
