#!/usr/bin/env bash
# Builds ProFTPD from Debian's source package, and lays out a folder to fuzz it in.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=../debian.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../debian.sh"

# The password "fuzz" under traditional DES crypt, the cheapest hash to check.
readonly password_hash=swIEYgHhkEbQs

configure() (
	# ProFTPD takes only absolute paths, so the run folder is compiled in. The
	# other options keep the build independent of the libraries that are installed.
	cd -- "$src" && ./configure --sysconfdir="$run" --localstatedir="$run/state" \
		--disable-auth-pam --disable-cap --disable-ncurses --disable-curses --disable-sodium
)

make_home() {
	local home=$run/home
	rm -rf -- "$home"
	mkdir -p -- "$home/docs/old" "$home/empty" "$home/upload"
	printf 'Hello.\nThis file has two lines.\n' >"$home/readme.txt"
	printf 'one\ntwo\nthree\n' >"$home/docs/notes.txt"
	printf 'Shown on entering docs.\n' >"$home/docs/.message"
	printf '\0\1\2\377\r\n' >"$home/docs/old/data.bin"
	ln -s docs/notes.txt "$home/link"
	# The files belong to whoever built them, which the FTP user is not.
	chmod -R a+rwX -- "$home"
	find "$home" -exec touch -h -d '2020-01-01 00:00:00 UTC' {} +
}

start proftpd "$@"
[[ -e /usr/include/crypt.h ]] || die "crypt.h is missing; install the package libcrypt-dev"
get_source proftpd-dfsg
step "configuring" configure
step "compiling" make -C "$src" -j "$(nproc)" proftpd

lay_out "$src/proftpd"
make_home
mkdir -p -- "$run/state"
sed "s|@RUN@|$run|g" "$example/proftpd.conf.in" >"$run/proftpd.conf"
printf 'fuzz:%s:1000:1000::%s:/bin/sh\n' "$password_hash" "$run/home" >"$run/passwd"
printf 'fuzz:x:1000:\n' >"$run/group"
# ProFTPD refuses these files if everyone can read them.
chmod 600 -- "$run/passwd" "$run/group"
finish tcp://127.0.0.1/2121 "./proftpd --nodaemon"
