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

as_root=()
((EUID == 0)) || as_root=(sudo)

# prepare_apt PACKAGE... updates apt's lists. Without apt, it ends the script and names the packages.
prepare_apt() {
	if ! command -v apt-get >/dev/null || ! command -v "${as_root[0]:-apt-get}" >/dev/null; then
		printf '%s: cannot install packages here. Install these (the names are Debian'\''s), and run it again:\n  %s\n' "$0" "$*" >&2
		exit 1
	fi
	printf '%s: getting with %s: %s\n' "$0" "${as_root[0]:+sudo }apt-get" "$*" >&2
	# One broken source fails the update, and the others may be enough.
	"${as_root[@]}" apt-get update -qq || true
}

install_wanted() {
	((${#wanted[@]})) || return 0
	prepare_apt "${wanted[@]}"
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "${wanted[@]}"
	wanted=()
}

# debian_mirror prints the archive that this machine's own release of Debian comes from.
debian_mirror() {
	local codename mirror
	codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release | tr -d '"')
	# shellcheck disable=SC2016 # apt fills these in.
	mirror=$(grep -qx ID=debian /etc/os-release && apt-get indextargets --no-release-info --format '$(RELEASE) $(COMPONENT) $(REPO_URI)' |
		awk -v suites="^(${codename:-sid}|oldstable|stable|testing|unstable|sid)\$" '$1 ~ suites && $2 == "main" && !found++ { print $3 }') || true
	if [[ -z $mirror ]]; then
		printf '%s: no apt source of this machine serves Debian\n' "$0" >&2
		return 1
	fi
	printf '%s\n' "$mirror"
}

# unpack DIR [APT OPTION]... PACKAGE... puts the files of packages below DIR.
# Unlike installing them, that starts and enables no service.
unpack() (
	local debs deb
	debs=$(mktemp -d)
	trap 'rm -rf -- "$debs"' EXIT
	mkdir -p -- "$1"
	# apt would warn that its own user cannot write to the folder.
	(cd -- "$debs" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "${@:2}")
	for deb in "$debs"/*.deb; do
		dpkg-deb -x "$deb" "$1"
	done
)
