#!/usr/bin/env bash
# Builds DCMTK's dcmqrscp from Debian's source package, and lays out a folder to fuzz it in.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=../debian.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../debian.sh"

packages=(cmake:cmake g++:c++)

configure() {
	local library without=()
	# These keep the build independent of the libraries that are installed.
	for library in TIFF PNG XML ZLIB OPENSSL SNDFILE ICONV ICU WRAP OPENJPEG DOXYGEN; do
		without+=("-DDCMTK_WITH_$library=OFF")
	done
	# Debian's patches want CMAKE_INSTALL_DATADIC, though nothing is installed.
	CXXFLAGS=${CXXFLAGS:-$CFLAGS} cmake -S "$src" -B "$src/build" "${without[@]}" \
		-DCMAKE_BUILD_TYPE=None -DCMAKE_INSTALL_DATADIC=share -DDCMTK_DEFAULT_DICT=builtin \
		-DDCMTK_MODULES='ofstd;oflog;dcmdata;dcmtls;dcmnet;dcmqrdb'
}

# make_archive stores one image, so that queries have something to find.
make_archive() (
	cd -- "$run" && rm -rf archive && mkdir archive &&
		"$src/build/bin/dump2dcm" --write-xfer-little "$example/image.dump" archive/image.dcm &&
		"$src/build/bin/dcmqridx" archive archive/image.dcm
)

start dcmtk "$@"
get_source dcmtk
step "configuring" configure
step "compiling" make -C "$src/build" -j "$(nproc)" dcmqrscp dcmqridx dump2dcm

lay_out "$src/build/bin/dcmqrscp"
step "filling the archive" make_archive
install -m 644 -- "$example/dcmqrscp.cfg" "$run"
settle tcp://127.0.0.1/11112 ./dcmqrscp --config dcmqrscp.cfg
finish
