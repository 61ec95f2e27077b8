package folder

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestNearFindsOnlyCampaigns(t *testing.T) {
	root := t.TempDir()
	work, inside, outside := filepath.Join(root, "work"), filepath.Join(root, "work", "runs", "out"), filepath.Join(root, "other")
	beside := filepath.Join(root, "unnamed")
	for _, dir := range []string{inside, outside, beside, filepath.Join(root, "far", "away")} {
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
	if got := near(work, input); !slices.Equal(got, []string{outside, beside, inside}) {
		t.Errorf("found %q", got)
	}
	if got := near(filepath.Dir(input), input); slices.Contains(got, outside) {
		t.Errorf("found %q, which holds the working folder", got)
	}
}
