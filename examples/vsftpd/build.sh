#!/usr/bin/env bash
# Builds vsftpd from Debian's source package, and lays out a folder to fuzz it in.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=../debian.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../debian.sh"

packages=(libcrypt-dev:/usr/include/crypt.h)

compile() {
	# These keep the build independent of the libraries that are installed: vsftpd's own stand-in for
	# libcap's header comes first, and builddefs.h, which asks for PAM, TLS and tcpwrappers, is skipped.
	install -D -m 644 -- "$src/dummyinc/sys/capability.h" "$src/first/sys/capability.h" &&
		make -C "$src" -j "$(nproc)" CC="$CC" CFLAGS="$CFLAGS -Ifirst -DVSF_BUILDDEFS_H" \
			LDFLAGS="$CFLAGS ${LDFLAGS:-}" LINK= LIBS=-lcrypt
}

start vsftpd "$@"
# Not every mirror has the files of Debian 12's package.
get_source vsftpd trixie
step "compiling" compile

lay_out "$src/vsftpd"
make_home
# vsftpd refuses a root that the user who logs in can write to.
chmod 755 -- "$run/home"
install -d -m 755 -- "$run/empty"
fill_in "$example/vsftpd.conf.in" "$run/vsftpd.conf"
echo fuzz >"$run/passwords"
settle tcp://127.0.0.1/2121 ./vsftpd vsftpd.conf
finish
