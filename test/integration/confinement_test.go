package integration

import "testing"

func TestAServersLimitOnItsAddressSpaceLeavesOutTheRuntime(t *testing.T) {
	t.Parallel()
	wantReplies(t, open(t, options(t, gcc.build(t, "frugal.c"))), "8|64", "|yes|no")
	sanitized := toolchain{compiler: "gcc", flags: "-O1 -fsanitize=address"}
	wantReplies(t, open(t, options(t, sanitized.build(t, "frugal.c"))), "8", "|yes")
}
