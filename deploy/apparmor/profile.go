// Package apparmor carries the AppArmor profile, for those who have only the program.
package apparmor

import (
	_ "embed"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

//go:embed statewalk
var profile string

// installed is the pattern by which the shipped profile finds the program.
const installed = "/usr/{,local/}bin/statewalk"

// special matches what has a meaning in a quoted pattern.
var special = regexp.MustCompile(`[][\\"*?{}^,]`)

// Profile returns the profile for the program at a full path without symbolic links, and for no other.
func Profile(path string) (string, error) {
	if strings.ContainsFunc(path, unicode.IsControl) {
		return "", fmt.Errorf("a profile cannot name the path %q: move statewalk to /usr/local/bin", path)
	}
	return strings.Replace(profile, installed, special.ReplaceAllString(path, `\$0`), 1), nil
}
