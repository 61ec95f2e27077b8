#!/usr/bin/env bash
# Builds Pure-FTPd from Debian's source package, and lays out a folder to fuzz it in.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=../debian.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../debian.sh"

packages=(autoconf:autoreconf automake:aclocal autoconf-archive:/usr/share/aclocal/ax_check_compile_flag.m4 libcrypt-dev:/usr/include/crypt.h)

configure() (
	# The options keep the build independent of the libraries that are installed.
	cd -- "$src" && autoreconf --force --install &&
		./configure --with-everything --without-capabilities --without-sodium --sysconfdir="$run" --localstatedir=/run
)

compile() {
	make -C "$src/puredb/src" -j "$(nproc)" && make -C "$src/src" -j "$(nproc)" pure-ftpd pure-pw
}

start pure-ftpd "$@"
get_source pure-ftpd
step "configuring" configure
step "compiling" compile

lay_out "$src/src/pure-ftpd"
make_home
fill_in "$example/pure-ftpd.conf.in" "$run/pure-ftpd.conf"
printf 'fuzz:%s:1000:1000::%s/./::::::::::::\n' "$password_hash" "$run/home" >"$run/passwd"
step "adding the user" "$src/src/pure-pw" mkdb "$run/users.pdb" -f "$run/passwd"
settle tcp://127.0.0.1/2121 ./pure-ftpd pure-ftpd.conf
finish
