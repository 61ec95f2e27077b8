# shellcheck shell=bash
# What the build scripts of Debian's servers share. Source it, then call start.

die() {
	printf 'build.sh: %s\n' "$*" >&2
	exit 1
}

# need TOOL ADVICE
need() {
	command -v "$1" >/dev/null || die "$1 is missing; $2"
}

# start NAME [DIR] checks the tools, and sets name, example, dir, src and run.
start() {
	name=$1
	if (($# > 2)) || [[ ${2:-} == -* ]]; then
		printf 'usage: [CC=COMPILER] [CFLAGS=FLAGS] build.sh [DIR]\nBuilds %s in DIR (default: build/%s).\n' "$name" "$name" >&2
		exit 2
	fi
	export CC=${CC:-statewalk cc} CFLAGS=${CFLAGS:--O2 -g}
	need "${CC%% *}" "put it on PATH, or name a compiler in CC"
	need apt-get "the source comes from a Debian or Ubuntu archive"
	need dpkg-source "install the package dpkg-dev"
	need make "install the package make"
	example=$(realpath -- "$(dirname -- "${BASH_SOURCE[0]}")/$name")
	dir=$(realpath -m -- "${2:-build/$name}")
	src=$dir/src
	run=$dir/run
	[[ $dir =~ ^[[:alnum:]/._+@-]+$ ]] || die "the server's makefiles cannot handle the path $dir; choose one without spaces or punctuation"
	# Later steps delete folders in dir, so it has to be ours.
	if [[ -e $dir && ! -e $dir/.example-$name && -n $(ls -A -- "$dir") ]]; then
		die "$dir is neither empty nor an earlier build of $name; choose another folder"
	fi
	mkdir -p -- "$dir"
	touch -- "$dir/.example-$name"
	: >"$dir/build.log"
}

# step TITLE COMMAND... shows the command's output only if it fails.
step() {
	printf '%s: %s\n' "$name" "$1" >&2
	if ! "${@:2}" >>"$dir/build.log" 2>&1; then
		tail -n 25 -- "$dir/build.log" >&2
		die "$1 failed; the whole output is in $dir/build.log"
	fi
}

# derive_sources OUT writes this machine's apt sources to OUT as deb-src
# entries. It keeps the distribution's own suites, and so skips most vendors.
derive_sources() {
	local list='' parts='' codename suites file
	eval "$(apt-config shell list Dir::Etc::sourcelist/f parts Dir::Etc::sourceparts/d)"
	codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release | tr -d '"')
	suites="[ \t](${codename:-sid}|oldstable|stable|testing|unstable|sid)([- \t/]|\$)"
	for file in "$list" "$parts"/*.list; do
		[[ ! -r $file ]] || awk -v suites="$suites" '$1 == "deb" && $0 ~ suites { $1 = "deb-src"; print }' "$file"
	done >"$1/derived.list"
	for file in "$parts"/*.sources; do
		[[ ! -r $file ]] || awk -v RS= -v suites="$suites" '{
			n = split($0, lines, "\n"); entry = ""; wanted = 0
			for (i = 1; i <= n; i++) {
				if (tolower(lines[i]) ~ /^types:/) lines[i] = "Types: deb-src"
				if (tolower(lines[i]) ~ /^suites:/ && lines[i] ~ suites) wanted = 1
				entry = entry lines[i] "\n"
			}
			if (wanted) print entry
		}' "$file"
	done >"$1/derived.sources"
	[[ -s $1/derived.list || -s $1/derived.sources ]] || die "no apt source in $list or $parts serves this distribution"
}

download() (
	local apt=$dir/apt
	# An archive without sources fails to update; the others are enough.
	apt-get -c "$apt/apt.conf" update || true
	cd -- "$dir/download" && apt-get -c "$apt/apt.conf" source --download-only --only-source "$1"
)

# get_source PACKAGE unpacks a source package into src, afresh, since make does
# not notice another CC. It downloads once, and needs no root.
get_source() {
	local apt=$dir/apt
	if [[ ! -e $dir/download/complete ]]; then
		rm -rf -- "$apt" "$dir/download"
		mkdir -p -- "$apt/parts" "$apt/lists/partial" "$apt/cache" "$dir/download"
		derive_sources "$apt/parts"
		cat >"$apt/apt.conf" <<-EOF
			Dir::Etc::sourcelist "/dev/null";
			Dir::Etc::sourceparts "$apt/parts";
			Dir::State::lists "$apt/lists";
			Dir::Cache "$apt/cache";
			#clear APT::Update;
		EOF
		step "downloading the source package $1" download "$1"
		touch -- "$dir/download/complete"
		rm -rf -- "$apt"
	fi
	rm -rf -- "$src"
	step "unpacking" dpkg-source --no-copy -x "$dir"/download/*.dsc "$src"
}

# lay_out BINARY fills the run folder. A campaign in it stays.
lay_out() {
	mkdir -p -- "$run/seeds"
	install -m 755 -- "$1" "$run/$name"
	install -m 644 -- "$example/$name.dict" "$run"
	install -m 644 -- "$example"/seeds/* "$run/seeds"
}

# finish ADDRESS COMMAND records the server's command, and prints how to fuzz it.
finish() {
	printf '%s\n' "$2" >"$run/command"
	printf '%s: built with %s. To fuzz it:\n' "$name" "$CC" >&2
	printf 'cd %s && statewalk fuzz -i seeds -o out -x %s.dict -N %s -- %s\n' "$run" "$name" "$1" "$2"
}
