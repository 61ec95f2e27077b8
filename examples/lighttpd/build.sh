#!/usr/bin/env bash
# Builds lighttpd from Debian's source package, and lays out a folder to fuzz it in.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=../debian.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../debian.sh"

packages=(pkgconf:pkg-config libpcre2-dev:/usr/include/pcre2.h zlib1g-dev:/usr/include/zlib.h)

# The configuration's other modules are part of the server.
readonly modules=(mod_auth mod_authn_file mod_deflate mod_dirlisting mod_extforward mod_ssi mod_status mod_webdav)

configure() (
	cd -- "$src" && ./configure --disable-dependency-tracking
)

compile() {
	# A header is generated, which only the target "all" would make first.
	make -C "$src/src" versionstamp &&
		make -C "$src/src" -j "$(nproc)" lighttpd "${modules[@]/%/.la}"
}

start lighttpd "$@"
get_source lighttpd
step "configuring" configure
step "compiling" compile

lay_out "$src/src/lighttpd"
mkdir -p -- "$run/modules"
for module in "${modules[@]}"; do
	install -m 755 -- "$src/src/.libs/$module.so" "$run/modules"
done
make_home
install -d -m 777 -- "$run/temp"
install -m 644 -- "$example/lighttpd.conf" "$run"
echo fuzz:fuzz >"$run/passwords"
settle tcp://127.0.0.1/8080 ./lighttpd -D -f lighttpd.conf -m modules
finish
