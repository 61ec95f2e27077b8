package sandbox

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

const shadowPath = "/etc/shadow"

// provideShadow stands in for a password file that is withheld or out of reach. A server
// that believes itself root would take every account for locked. Here none has a password.
func provideShadow() error {
	const standIn = "/shadow"
	info, err := os.Lstat(viewRoot + shadowPath)
	if err != nil || !closed(info) && (!info.Mode().IsRegular() || !errors.Is(unix.Access(viewRoot+shadowPath, unix.R_OK), unix.EACCES)) {
		return nil
	}
	accounts, _ := os.ReadFile(viewRoot + "/etc/passwd")
	var entries []byte
	for line := range strings.Lines(string(accounts)) {
		if name, _, found := strings.Cut(line, ":"); found {
			entries = fmt.Appendf(entries, "%s:*:::::::\n", name)
		}
	}
	if err := os.WriteFile(standIn, entries, 0o400); err != nil {
		return err
	}
	return bindReadOnly(standIn, viewRoot+shadowPath)
}
