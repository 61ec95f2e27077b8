package main

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"statewalk/bench/internal/rig"
)

type report struct {
	Seconds  float64         `json:"seconds"`
	Subjects []subjectReport `json:"subjects"`
	// Means are geometric, over the subjects.
	Means []mean `json:"means"`
}

type subjectReport struct {
	Name string      `json:"name"`
	Arms []armReport `json:"arms"`
	// Ratios compare plain statewalk with each other arm.
	Ratios []ratio `json:"ratios"`
	// BetterPeer is the peer with the most branches.
	BetterPeer string `json:"better_peer,omitempty"`
}

type armReport struct {
	Name         string              `json:"name"`
	Executions   rig.Spread[float64] `json:"executions_per_second"`
	Messages     rig.Spread[float64] `json:"messages_per_second"`
	ResumedShare rig.Spread[float64] `json:"resumed_share"`
	// Handled leaves out the messages that a snapshot stood in for.
	Handled    rig.Spread[float64] `json:"handled_messages_per_second"`
	Branches   rig.Spread[float64] `json:"branches"`
	Gained     rig.Spread[float64] `json:"branches_gained"`
	FirstCrash rig.Spread[moment]  `json:"first_crash_seconds"`
	Curve      []band              `json:"curve"`
	Runs       []result            `json:"runs"`
}

type band struct {
	Seconds  float64             `json:"seconds"`
	Branches rig.Spread[float64] `json:"branches"`
}

// factors are statewalk's medians over another arm's.
type factors struct {
	Executions float64 `json:"executions"`
	Messages   float64 `json:"messages"`
	Handled    float64 `json:"handled_messages"`
	Branches   float64 `json:"branches"`
	Gained     float64 `json:"branches_gained"`
}

type ratio struct {
	Arm string `json:"arm"`
	factors
	// Reached is when statewalk has the branches that the arm ends with.
	Reached rig.Spread[moment] `json:"reached_seconds"`
}

type mean struct {
	Arm      string   `json:"arm"`
	Subjects []string `json:"subjects"`
	factors
	// GainedInterval is the 90% confidence interval of Gained.
	GainedInterval [2]float64 `json:"branches_gained_interval"`
}

// betterPeer is the row of the means that takes the better of AFLNet and StateAFL on each subject.
const betterPeer = "the better of AFLNet and StateAFL"

func newReport(seconds float64, subjects []subject, arms []arm, results []result) report {
	r := report{Seconds: seconds}
	for _, s := range subjects {
		sr := subjectReport{Name: s.name}
		var most float64
		for _, a := range arms {
			runs := slices.DeleteFunc(slices.Clone(results), func(r result) bool { return r.Subject != s.name || r.Arm != a.name })
			if len(runs) == 0 {
				continue
			}
			ar := newArmReport(a.name, runs)
			sr.Arms = append(sr.Arms, ar)
			if (a.tool == aflnet || a.tool == stateafl) && ar.Branches.Median > most {
				sr.BetterPeer, most = a.name, ar.Branches.Median
			}
		}
		if len(sr.Arms) > 0 {
			sr.Ratios = compare(sr.Arms)
			r.Subjects = append(r.Subjects, sr)
		}
	}
	for _, a := range arms {
		r.addMean(a.name, func(subjectReport) string { return a.name })
	}
	r.addMean(betterPeer, func(s subjectReport) string { return s.BetterPeer })
	return r
}

func newArmReport(name string, runs []result) armReport {
	slices.SortFunc(runs, func(a, b result) int { return cmp.Compare(a.Run, b.Run) })
	a := armReport{
		Name:         name,
		Executions:   rig.SpreadOf(runs, result.executionRate),
		Messages:     rig.SpreadOf(runs, result.messageRate),
		ResumedShare: rig.SpreadOf(runs, func(r result) float64 { return r.ResumedShare }),
		Handled:      rig.SpreadOf(runs, func(r result) float64 { return r.messageRate() * (1 - r.ResumedShare) }),
		Branches:     rig.SpreadOf(runs, result.final),
		Gained:       rig.SpreadOf(runs, result.gained),
		FirstCrash:   rig.SpreadOf(runs, func(r result) moment { return r.FirstCrash }),
		Runs:         runs,
	}
	for i, p := range runs[0].Curve {
		a.Curve = append(a.Curve, band{p.Seconds, rig.SpreadOf(runs, func(r result) float64 { return float64(r.Curve[i].Branches) })})
	}
	return a
}

func compare(arms []armReport) (ratios []ratio) {
	i := slices.IndexFunc(arms, func(a armReport) bool { return a.Name == string(statewalk) })
	if i < 0 {
		return nil
	}
	ours := arms[i]
	for _, other := range slices.Delete(slices.Clone(arms), i, i+1) {
		ratios = append(ratios, ratio{
			Arm: other.Name,
			factors: factors{
				Executions: ours.Executions.Median / other.Executions.Median,
				Messages:   ours.Messages.Median / other.Messages.Median,
				Handled:    ours.Handled.Median / other.Handled.Median,
				Branches:   max(1, ours.Branches.Median) / max(1, other.Branches.Median),
				// No gain counts as one branch, to keep the mean finite.
				Gained: max(1, ours.Gained.Median) / max(1, other.Gained.Median),
			},
			Reached: rig.SpreadOf(ours.Runs, func(r result) moment { return r.reaches(other.Branches.Median) }),
		})
	}
	return ratios
}

func (r *report) addMean(name string, armOn func(subjectReport) string) {
	m := mean{Arm: name}
	var all []factors
	var pairs [][2][]result
	for _, s := range r.Subjects {
		for _, each := range s.Ratios {
			if each.Arm == armOn(s) {
				pairs = append(pairs, [2][]result{s.runsOf(string(statewalk)), s.runsOf(each.Arm)})
				m.Subjects = append(m.Subjects, s.Name)
				all = append(all, each.factors)
			}
		}
	}
	if len(m.Subjects) > 0 {
		m.Executions = geometricMean(all, func(f factors) float64 { return f.Executions })
		m.Messages = geometricMean(all, func(f factors) float64 { return f.Messages })
		m.Handled = geometricMean(all, func(f factors) float64 { return f.Handled })
		m.Branches = geometricMean(all, func(f factors) float64 { return f.Branches })
		m.Gained = geometricMean(all, func(f factors) float64 { return f.Gained })
		m.GainedInterval = gainedInterval(pairs)
		r.Means = append(r.Means, m)
	}
}

func (s subjectReport) runsOf(name string) []result {
	return s.Arms[slices.IndexFunc(s.Arms, func(a armReport) bool { return a.Name == name })].Runs
}

func (r report) save(dir string, stdout io.Writer) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	var text bytes.Buffer
	r.writeMarkdown(io.MultiWriter(&text, stdout))
	err := errors.Join(os.WriteFile(filepath.Join(dir, "report.md"), text.Bytes(), 0o644), writeJSON(filepath.Join(dir, "report.json"), r))
	for _, s := range r.Subjects {
		err = errors.Join(err,
			os.WriteFile(filepath.Join(dir, s.Name+"-coverage.svg"), s.coveragePlot(r.Seconds), 0o644),
			os.WriteFile(filepath.Join(dir, s.Name+"-speed.svg"), s.speedPlot(), 0o644))
	}
	return err
}
