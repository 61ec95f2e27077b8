package conventions

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	link       = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInLinks = regexp.MustCompile(`[^\pL\pN_ -]`)
	// A path of the checkout is known by its first folder. It may have * and end in a slash.
	quotedPath = regexp.MustCompile("`((?:analyzer|archiver|bench|cmd|deploy|docs|examples|executor|internal|mutator|runtime|scheduler|schemas|scripts|test)/[\\w./*-]*)`")
	namedPage  = regexp.MustCompile(`\bdocs/[\w-]+\.md\b`)
)

// anchors returns those that a Markdown viewer gives the headings of a page.
func anchors(page string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		names = append(names, strings.ReplaceAll(notInLinks.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func exists(pattern string) bool {
	matches, _ := fs.Glob(checkout, path.Clean(pattern))
	return len(matches) > 0
}

func TestLinksAndPathsInTheManualExist(t *testing.T) {
	for _, name := range files(t, ".md") {
		page := read(t, name)
		for _, match := range link.FindAllStringSubmatch(page, -1) {
			target, anchor := name, match[2]
			if match[1] != "" {
				target = path.Join(path.Dir(name), match[1])
			}
			if !exists(target) || anchor != "" && !slices.Contains(anchors(read(t, target)), anchor) {
				t.Errorf("%s has the broken link %s", name, match[0][1:])
			}
		}
		for _, match := range quotedPath.FindAllStringSubmatch(page, -1) {
			if !exists(match[1]) {
				t.Errorf("%s names %s, which does not exist", name, match[1])
			}
		}
	}
}

func TestPagesThatTheSourceNamesExist(t *testing.T) {
	for _, name := range slices.Concat(files(t, ".go"), files(t, ".yaml")) {
		for _, page := range namedPage.FindAllString(read(t, name), -1) {
			if !exists(page) {
				t.Errorf("%s names %s, which does not exist", name, page)
			}
		}
	}
}
