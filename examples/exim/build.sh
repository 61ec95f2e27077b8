#!/usr/bin/env bash
# Builds Exim from Debian's source package, and lays out a folder to fuzz it in.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=../debian.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../debian.sh"

packages=(libpcre2-dev:/usr/include/pcre2.h libdb-dev:/usr/include/db.h libcrypt-dev:/usr/include/crypt.h perl:perl)

configure() {
	mkdir -p -- "$src/Local"
	fill_in "$example/Makefile.in" "$src/Local/Makefile"
	printf 'CC=%s\nCFLAGS=%s\nLFLAGS=%s\n' "$CC" "$CFLAGS" "$CFLAGS ${LDFLAGS:-}" >>"$src/Local/Makefile"
}

start exim "$@"
get_source exim4
step "configuring" configure
step "compiling" make -C "$src" -j "$(nproc)" build=fuzz exim

# Debian's Exim starts itself under this name, to send a bounce or a notification.
ln -f -- "$src/build-fuzz/exim" "$src/exim4"
lay_out "$src/exim4"
# Exim writes to these as the user mail.
install -d -m 1777 -- "$run/spool" "$run/mail"
fill_in "$example/exim.conf.in" "$run/exim.conf"
# Exim refuses a configuration that its group may change.
chmod 644 -- "$run/exim.conf"
install -m 644 -- "$example/aliases" "$run"
settle tcp://127.0.0.1/2525 ./exim4 -bd
finish
