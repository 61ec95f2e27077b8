# shellcheck shell=bash
# Finds and installs missing Debian packages. Source it, call want or need, then install_wanted.

wanted=()

# want PACKAGE TEST... asks for the package unless the test succeeds.
want() {
	"${@:2}" >/dev/null 2>&1 || wanted+=("$1")
}

# need COMMAND [PACKAGE] asks for the package that has the command.
need() {
	want "${2:-$1}" command -v "$1"
}

install_wanted() {
	((${#wanted[@]})) || return 0
	local as_root=()
	((EUID == 0)) || as_root=(sudo)
	if ! command -v apt-get >/dev/null || ! command -v "${as_root[0]:-apt-get}" >/dev/null; then
		printf '%s: cannot install packages here. Install these (the names are Debian'\''s), and run it again:\n  %s\n' "$0" "${wanted[*]}" >&2
		exit 1
	fi
	printf '%s: installing with %s: %s\n' "$0" "${as_root[0]:+sudo }apt-get" "${wanted[*]}" >&2
	# One broken source fails the update, and the others may be enough.
	"${as_root[@]}" apt-get update -qq || true
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "${wanted[@]}"
	wanted=()
}
