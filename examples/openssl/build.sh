#!/usr/bin/env bash
# Builds OpenSSL's s_server from Debian's source package, and lays out a folder to fuzz it in.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=../debian.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../debian.sh"

packages=(perl:perl)

readonly psk=00112233445566778899aabbccddeeff

configure() (
	# The libraries are linked statically, and what TLS does not use is left out.
	cd -- "$src" && perl ./Configure --openssldir="$run" no-shared no-module no-tests no-engine no-legacy no-cms no-cmp no-ts
)

compile() {
	make -C "$src" -j "$(nproc)" build_generated && make -C "$src" -j "$(nproc)" apps/openssl
}

# make_key NAME OPTION... keeps an earlier build's key, which the inputs of a campaign depend on.
make_key() {
	[[ -e $run/$1.crt ]] || "$src/apps/openssl" req -config "$src/apps/openssl.cnf" -x509 -noenc -days 36500 \
		-subj "/CN=$1.example.test" -keyout "$run/$1.key" -out "$run/$1.crt" "${@:2}"
}

# record_tls SEED LINE OPTION... types a line into s_client, where K updates the keys and R renegotiates.
# The client hangs up at the end of its input, so that stays open until it has a session (at most 30 s), and a moment more.
record_tls() {
	local session=$dir/$1.session
	local await="timeout 30 sh -c 'until [ -s $session ]; do sleep 0.1; done'"
	rm -f -- "$session"
	record "$1" "($await; echo $2; sleep 1) | ./openssl s_client -connect \$HOST:\$PORT -sess_out $session ${*:3}"
}

# record_brief SEED OPTION... does not wait for a new session.
record_brief() {
	record "$1" "echo hello | ./openssl s_client -connect \$HOST:\$PORT ${*:2}"
}

start openssl "$@"
get_source openssl
step "configuring" configure
step "compiling" compile

lay_out "$src/apps/openssl"
step "making an RSA key" make_key rsa -newkey rsa:2048
step "making an ECDSA key" make_key ecdsa -newkey ec -pkeyopt ec_paramgen_curve:P-256
settle tcp://127.0.0.1/4433 ./openssl s_server -accept 127.0.0.1:4433 -cert ecdsa.crt -key ecdsa.key -dcert rsa.crt -dkey rsa.key \
	-verify 1 -groups X25519:P-256:ffdhe2048 -alpn h2,http/1.1 -psk "$psk" -client_renegotiation -no-CAfile -no-CApath -no-CAstore
record_tls tls13-data hello -servername example.test -alpn h2 -status
record_brief tls13-resumption -sess_in "$dir/tls13-data.session" -servername example.test
record_tls tls13-retry K -groups X448:P-256 -ciphersuites TLS_CHACHA20_POLY1305_SHA256 -cert ecdsa.crt -key ecdsa.key
record_brief tls13-psk -ciphersuites TLS_AES_128_GCM_SHA256 -psk "$psk" -maxfraglen 512
record_tls tls12-ecdhe R -tls1_2 -cipher ECDHE-ECDSA-AES128-GCM-SHA256
record_brief tls12-resumption -sess_in "$dir/tls12-ecdhe.session" -tls1_2
record_tls tls12-rsa hello -tls1_2 -cipher AES128-SHA -no_etm -cert rsa.crt -key rsa.key
record_tls tls12-dhe hello -tls1_2 -cipher DHE-RSA-AES128-SHA256 -cert ecdsa.crt -key ecdsa.key
record_tls tls12-psk hello -tls1_2 -cipher PSK-AES128-GCM-SHA256 -psk "$psk"
finish
