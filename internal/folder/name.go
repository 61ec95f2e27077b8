package folder

import (
	"crypto/rand"
	"errors"
	"path/filepath"
	"regexp"
	"strings"

	"statewalk/internal/text"
)

// CheckName says whether a campaign or a replay may have the name.
func CheckName(name string) error {
	if !regexp.MustCompile(`^\w[\w.-]{0,63}$`).MatchString(name) {
		return errors.New("a name has up to 64 of A-Z, a-z, 0-9, _ . and -, and starts with neither of the last two")
	}
	return nil
}

// NewName makes a name for the campaign in dir. A random suffix keeps it apart from others in a shared archive.
func NewName(dir string) string {
	const longest, suffix = 40, 6
	base := text.NamePart(filepath.Base(dir))
	return strings.TrimLeft(base[:min(len(base), longest)]+"-"+strings.ToLower(rand.Text()[:suffix]), ".-")
}
