package sandbox

import "testing"

// A wrong answer would have root change the limit of the whole machine.
func TestOnlyANewKernelIsTakenForOne(t *testing.T) {
	for release, want := range map[string]bool{
		"6.14.0-15-generic": true, "6.20-rc1": true, "7.0.1": true,
		"6.13.12": false, "6.2.0": false, "5.15.167.4-microsoft-standard-WSL2": false, "7": false, "": false,
	} {
		if releaseAtLeast(release, 6, 14) != want {
			t.Errorf("%q is 6.14 or later: want %v", release, want)
		}
	}
}
