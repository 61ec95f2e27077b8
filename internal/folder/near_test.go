package folder

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestNearFindsOnlyCampaigns(t *testing.T) {
	root := t.TempDir()
	work, inside, outside := filepath.Join(root, "work"), filepath.Join(root, "work", "out"), filepath.Join(root, "other")
	for _, dir := range []string{inside, outside, filepath.Join(root, "unnamed")} {
		f, err := Claim(dir)
		if err != nil {
			t.Fatal(err)
		}
		f.Close()
	}
	if err := os.Mkdir(filepath.Join(work, "seeds"), 0o755); err != nil {
		t.Fatal(err)
	}
	input := filepath.Join(outside, queueName, "id:000000")
	if got := Near(work, input); !slices.Equal(got, []string{outside, inside}) {
		t.Errorf("found %q", got)
	}
	if got := Near(filepath.Dir(input), input); len(got) > 0 {
		t.Errorf("found %q, which holds the working folder", got)
	}
}
