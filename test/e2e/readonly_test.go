package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"statewalk/internal/log/status"
)

// fromLog reads the campaign in $1 with commands that need only its log.
const fromLog = `
	statewalk status --json $1
	statewalk explain $1
	statewalk findings $1 | sed "s|$1||"
`

// fromAll also needs the archive, and the server.
const fromAll = fromLog + `
	statewalk replay --json $1
	statewalk sql $1 "SELECT count(), max(execution) FROM paths"
	statewalk coverage $1 --json
	statewalk report $1 --sweep off -o - | wc -c
	statewalk run --runs 1 $1/findings/crash-*/input -- ./server >/dev/null || echo "run: $?"
	statewalk minimize $1/findings/crash-*/input -o results/$$ -- ./server >/dev/null
	cat results/$$
`

// Some executions of the stored campaign are only in its archive. One copy of it has
// ended well. The other is resumed and killed, which leaves its archive behind its log.
func TestReadingNeedsNoRightToWriteAndNoRoom(t *testing.T) {
	t.Parallel()
	r := newServerRig(t).unchecked()
	r.unpack("campaign-1dcccce-paper.tar.gz")
	r.shell(0, "mkdir results disk temporary; cp -a out ended")
	r.env = append(r.env, "TMPDIR="+r.path("temporary"), "PATH="+filepath.Dir(r.program)+":"+os.Getenv("PATH"))
	before := r.status("out")
	fuzzer := r.statewalk("fuzz -o out -- ./server")
	fuzzer.await("out", func(now status.Status) bool { return fuzzedSince(before)(now) && now.States > 0 })
	fuzzer.kill()

	r.write("read.sh", fromAll+"set -- $2\n"+fromLog)
	r.shell(0, "cp -a out writable")
	want, _ := r.shell(0, "sh -e read.sh writable ended")
	r.contains(want, "SIGABRT", "run: 3", `"sequences_changed": 0`)
	fingerprint := func() string {
		listing, _ := r.shell(0, "find out ended -printf '%p %s %T@\n'")
		return listing
	}
	files := fingerprint()

	const withoutRights = "unshare --map-user=1000 --map-group=1000 "
	// Only root can give a folder away. It could write there, too.
	giveAway := "true"
	if os.Getuid() == 0 {
		giveAway = "chown -R 1234 out ended"
	}
	for _, place := range []struct{ name, script string }{
		{"a read-only mount", `unshare --map-root-user --mount sh -ec '
			for dir in out ended; do mount --bind -o ro $dir $dir; done
			sh -e read.sh out ended
			statewalk replay out --epsilon 7 || true'`},
		{"a full disk", `unshare --map-root-user --mount sh -ec '
			mount -t tmpfs -o size=32m none disk
			cp -a out ended disk
			cat /dev/zero > disk/others || true
			TMPDIR=$PWD/disk sh -e read.sh disk/out disk/ended
			statewalk replay disk/out --epsilon 7 || true'`},
		{"no permission", "chmod -R a-w out ended; trap 'chmod -R u+w out ended' EXIT\n" +
			withoutRights + "sh -e read.sh out ended\n" + withoutRights + "statewalk replay out --epsilon 7 || true"},
		{"another user's", giveAway + "; chmod -R a+rX,a-w out ended; trap 'chmod -R u+w out ended' EXIT\n" +
			"sh -e read.sh out ended; statewalk replay out --epsilon 7 || true"},
	} {
		got, stderr := r.shell(0, place.script)
		got = strings.NewReplacer("disk/", "").Replace(got)
		if got != strings.ReplaceAll(want, "writable", "out") {
			t.Errorf("with %s, the commands print\n%s\nand otherwise\n%s", place.name, got, want)
		}
		r.contains(stderr, "cannot store the replay")
		if fingerprint() != files {
			t.Fatalf("with %s, the folder has changed", place.name)
		}
	}
	if left := r.files("temporary"); len(left) > 0 {
		t.Errorf("%d temporary files are left", len(left))
	}

	r.check(os.Chmod(r.path("writable/log/jetstream"), 0o300))
	_, stderr := r.shell(exitFailure, withoutRights+"statewalk explain writable")
	r.contains(stderr, "permission denied", "chmod -R go+rX writable/log")
	r.check(os.Chmod(r.path("writable/log/jetstream"), 0o700))
}
