package doctor

import (
	"io"
	"os"

	"statewalk/deploy/apparmor"
)

// WriteProfile writes the AppArmor profile for the running program.
func WriteProfile(w io.Writer) error {
	// On Linux this is the path that AppArmor sees, with links resolved.
	program, err := os.Executable()
	if err != nil {
		return err
	}
	profile, err := apparmor.Profile(program)
	if err == nil {
		_, err = io.WriteString(w, profile)
	}
	return err
}
