#!/usr/bin/env bash
# Builds Kamailio from Debian's source package, and lays out a folder to fuzz it in.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=../debian.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../debian.sh"

packages=(bison:bison flex:flex)

readonly modules=(kex corex tm tmx sl rr pv maxfwd usrloc registrar textops siputils sanity auth nathelper)

configure() (
	local flags=$CFLAGS
	# The makefiles add to these, and so cannot take them from the environment.
	unset CFLAGS
	# MEMPKG=sys takes private memory from malloc instead of a pool, where sanitizers can check it.
	make -C "$src/src" cfg CC="$CC" CC_OPT= CC_EXTRA_OPTS="$flags" LD_EXTRA_OPTS="$flags ${LDFLAGS:-}" MEMPKG=sys MEMDBG=0
)

compile() (
	unset CFLAGS
	# In parallel, the lexer may be compiled while it is still being generated.
	make -C "$src/src" core/lex.yy.c &&
		make -C "$src/src" -j "$(nproc)" kamailio &&
		make -C "$src/src" -j "$(nproc)" modules modules="${modules[*]/#/modules/}"
)

start kamailio "$@"
get_source kamailio
step "configuring" configure
step "compiling" compile

lay_out "$src/src/kamailio"
mkdir -p -- "$run/modules"
for module in "${modules[@]}"; do
	install -m 755 -- "$src/src/modules/$module/$module.so" "$run/modules"
done
install -m 644 -- "$example/kamailio.cfg" "$run"
settle udp://127.0.0.1/5060 ./kamailio -f kamailio.cfg -w . -Y /run -m 4 -M 1 -DD
finish
