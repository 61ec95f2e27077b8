package triage

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"statewalk/internal/bug"
	"statewalk/internal/bug/minimize"
	"statewalk/internal/seeds"
	"statewalk/internal/text"
	"statewalk/schemas"
)

// A feature is a reason to keep an input: a hit, or the signature of a bug.
type feature struct {
	hit schemas.Hit
	bug string
}

func (m Minimization) corpus(given []schemas.Seed) error {
	m.Server.Notify(fmt.Sprintf("running %d inputs", len(given)))
	// Calibration fails if no input works, as in a folder of crashes, and that is fine here. Any other error shows again below.
	_ = m.server.Calibrate(given)
	var bugs bug.Set
	var covered schemas.CoverageSet
	var before, after int
	items := make([]minimize.Item[feature], len(given))
	for i, seed := range given {
		features, err := m.featuresOf(seed, &bugs)
		if err != nil {
			return fmt.Errorf("%s: %w", seed.Name, err)
		}
		for _, f := range features {
			covered.Add(schemas.Coverage{f.hit})
		}
		items[i] = minimize.Item[feature]{Features: features, Size: seed.Input.Size()}
		before += items[i].Size
	}
	chosen := minimize.Corpus(items)
	for _, i := range chosen {
		if err := m.save(given[i]); err != nil {
			return err
		}
		after += items[i].Size
	}
	_, err := fmt.Fprintf(m.Out, "%s: inputs: %d -> %d, bytes: %d -> %d; the same %d edges and %d findings\n",
		text.Escape([]byte(m.Output)), len(given), len(chosen), before, after, covered.Edges(), len(bugs.All()))
	return err
}

func (m Minimization) featuresOf(seed schemas.Seed, bugs *bug.Set) (features []feature, err error) {
	stable, _, err := m.measure(seed.Input)
	for _, hit := range stable {
		features = append(features, feature{hit: hit})
	}
	if len(features) > 0 || err != nil {
		return features, err
	}
	finding, err := m.server.Examine(seed.Input)
	if err != nil {
		return nil, err
	}
	if finding == nil {
		m.Server.Notify(text.Escape([]byte(seed.Name)) + " is slow or fails at times, and is kept unmeasured")
		return []feature{{bug: seed.Name}}, nil
	}
	if bugs.Add(finding, time.Time{}) != nil {
		m.Server.Notify("keeping the smallest input that ends in " + text.Escape([]byte(finding.Title)))
	}
	return []feature{{bug: bugs.Find(finding.Keys...).First.Signature}}, nil
}

// save keeps the input's name, unless an input from another subfolder has it.
func (m Minimization) save(seed schemas.Seed) error {
	if err := os.MkdirAll(m.Output, 0o777); err != nil {
		return err
	}
	path := filepath.Join(m.Output, filepath.Base(seed.Name))
	if _, err := os.Lstat(path); err == nil {
		_, _, err := seeds.Save(m.Output, filepath.Base(seed.Name), seed.Input)
		return err
	}
	return os.WriteFile(path, seeds.Encode(seed.Input), 0o666)
}
