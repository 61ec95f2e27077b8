package folder

import (
	"os"
	"testing"

	"statewalk/schemas"
)

func TestTheLatestValueOfAVariableCounts(t *testing.T) {
	f := mustClaim(t, t.TempDir())
	// A name without a value must not reach --env, which would take the user's own.
	check(t, os.WriteFile(f.join(envName), []byte("KEPT=file\x00NEW=file\x00BARE\x00"), 0o600))
	logged := &schemas.Campaign{RunFlags: []string{"--env", "LOGGED=a=b", "--env", "KEPT=log"}}
	expect := func(session Session, want map[string]string) {
		t.Helper()
		for name, entry := range want {
			if got, err := session.Env(name); err != nil || got != entry {
				t.Errorf("%s is %q (%v), want %q", name, got, err, entry)
			}
		}
	}
	expect(Relocate(f.Path(), logged, nil), map[string]string{"LOGGED": "LOGGED=a=b", "KEPT": "KEPT=file", "BARE": "", "OTHER": ""})

	check(t, f.KeepEnv([]string{"NEW="}))
	check(t, f.keepLoggedEnv([]*schemas.Campaign{logged}))
	expect(Relocate(f.Path(), new(schemas.Campaign), nil), map[string]string{"LOGGED": "LOGGED=a=b", "KEPT": "KEPT=file", "NEW": "NEW="})
}
