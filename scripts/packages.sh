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

# private_apt DIR SUITE sets up an apt in the absolute DIR that needs no root, and takes nothing to be
# installed. It knows only that suite of Debian, from the mirror of this machine's own release.
private_apt() {
	local keyring=/usr/share/keyrings/debian-archive-keyring.gpg codename mirror=''
	codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release | tr -d '"')
	if grep -qx ID=debian /etc/os-release; then
		# shellcheck disable=SC2016 # apt fills these in.
		mirror=$(apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' 'Component: main' |
			awk -v suites="^(${codename:-sid}|oldstable|stable|testing|unstable|sid)\$" '$1 ~ suites && !found++ { print $2 }')
	fi
	if [[ -z $mirror || ! -r $keyring ]]; then
		printf '%s: this needs Debian: no apt source serves it, or %s is missing\n' "$0" "$keyring" >&2
		return 1
	fi
	mkdir -p -- "$1/lists/partial"
	printf 'deb [signed-by=%s target=Packages] %s %s main\n' "$keyring" "$mirror" "$2" >"$1/sources.list"
	cat >"$1/apt.conf" <<-END
		Dir::Etc::sourcelist "$1/sources.list";
		Dir::Etc::sourceparts "/dev/null";
		Dir::State::lists "$1/lists";
		Dir::State::status "/dev/null";
		Dir::Cache "$1";
		APT::Sandbox::User "$(id -un)";
		#clear APT::Update;
	END
	if ! apt-get -qq -c "$1/apt.conf" update --error-on=any; then
		printf '%s: this machine'\''s mirror does not serve Debian %s\n' "$0" "$2" >&2
		return 1
	fi
}

# with_dependencies DIR PACKAGE... prints NAME=VERSION for each package that they need, by the private apt in DIR.
with_dependencies() {
	apt-get -qq -c "$1/apt.conf" install --simulate --no-install-recommends "${@:2}" |
		sed -n 's/^Inst \([^ ]*\) (\([^ ]*\) .*/\1=\2/p' | sort
}

# unpack DIR ROOT gets the packages on its standard input by the private apt in DIR, and puts their files below ROOT.
unpack() {
	local package
	rm -rf -- "$1/download"
	mkdir -p -- "$1/download" "$2"
	(cd -- "$1/download" && xargs apt-get -qq -c "$1/apt.conf" download)
	for package in "$1"/download/*.deb; do
		dpkg-deb -x "$package" "$2"
	done
	rm -r -- "$1/download"
}

# share_go_builds has each Go package compiled once for all tests and linters: without cgo, as for a release, and
# without the debug information, which only costs time there.
share_go_builds() {
	export CGO_ENABLED=0 GOFLAGS='-trimpath -gcflags=all=-dwarf=false -ldflags=-w'
}
