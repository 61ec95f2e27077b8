// Package campaign runs one session of a campaign on this machine: it opens the
// folder, the log and the server, and connects the stages through the log.
package campaign

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"statewalk/executor"
	"statewalk/internal/bus"
	"statewalk/internal/folder"
	"statewalk/internal/seeds"
	"statewalk/internal/status"
	"statewalk/schemas"
)

// Options describe a session.
type Options struct {
	Output string
	// Seeds may be empty when resuming. So may Dictionary, which keeps the last one.
	Seeds, Dictionary string
	Server            executor.Options
	Settings          schemas.Settings
	// Duration is how long to fuzz, or 0 for as long as the context lasts.
	Duration time.Duration
	// UntilCrash ends the session once the campaign has a crash.
	UntilCrash bool
	// Tool is statewalk's version.
	Tool string
	// Notify receives what the user should know, and Progress the status about once a second.
	Notify   func(string)
	Progress func(status.Status)
}

// An Outcome is how a session left the campaign.
type Outcome struct {
	Status status.Status
	// Findings holds those of earlier sessions too.
	Findings []folder.Saved
}

// Run fuzzes until the time is up or ctx ends, either of which is success once
// fuzzing has begun.
func Run(ctx context.Context, o Options) (outcome Outcome, err error) {
	var given []schemas.Seed
	if o.Seeds != "" {
		var warnings []string
		if given, warnings, err = seeds.Load(o.Seeds); err != nil {
			return outcome, err
		}
		for _, warning := range warnings {
			o.Notify(warning)
		}
	}
	var dictionary [][]byte
	if o.Dictionary != "" {
		if dictionary, err = seeds.LoadDictionary(o.Dictionary); err != nil {
			return outcome, err
		}
	}

	home, err := folder.Claim(o.Output)
	if err != nil {
		return outcome, err
	}
	begun := false
	defer func() {
		if begun {
			err = errors.Join(err, home.Close())
		} else {
			err = errors.Join(err, home.Discard())
		}
	}()
	log, err := bus.Open(home.LogDir())
	if err != nil {
		return outcome, err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	past, err := readHistory(ctx, log)
	if err != nil {
		return outcome, err
	}
	fresh := past.unseen(given)
	if len(past.seeds) == 0 {
		return outcome, errors.New("no seeds: give -i a folder with at least one file of client messages")
	}

	fuzzing, stop := context.WithCancel(ctx)
	defer stop()
	o.Server.Hidden, o.Server.Notify = append(o.Server.Hidden, folder.Near(o.Server.Dir, home.Path())...), o.Notify
	server, err := executor.Open(fuzzing, o.Server)
	if err != nil {
		return outcome, err
	}
	defer server.Close()
	if err := server.Calibrate(past.seeds); err != nil {
		return outcome, err
	}

	opening, err := past.open(o, server, fresh, dictionary)
	if err != nil {
		return outcome, err
	}
	begun = true
	s := &session{options: o, log: log, server: server, projection: folder.NewProjection(home), stop: stop}
	for _, event := range opening {
		position, err := log.Publish(context.WithoutCancel(ctx), event)
		if err != nil {
			return outcome, err
		}
		if event.Kind() == schemas.KindCampaign {
			s.start = position
		}
	}
	err = s.run(fuzzing)
	return Outcome{s.projection.Status(), s.projection.Findings()}, err
}

// A history is what a session needs to know of those before it.
type history struct {
	last      *schemas.Campaign
	seeds     []schemas.Seed
	known     map[[sha256.Size]byte]bool
	described map[string]bool
}

func readHistory(ctx context.Context, log *bus.Bus) (*history, error) {
	h := &history{known: map[[sha256.Size]byte]bool{}, described: map[string]bool{}}
	_, err := log.Read(ctx, 0, []schemas.Kind{schemas.KindCampaign}, func(record schemas.Record) error {
		if event, ok := record.Event.(*schemas.Campaign); ok {
			// A build's symbols precede the first Campaign event that names it.
			h.last, h.described[event.Build] = event, true
			h.unseen(event.Seeds)
		}
		return nil
	})
	return h, err
}

// unseen returns the seeds that the campaign did not have yet, and adds them.
func (h *history) unseen(given []schemas.Seed) []schemas.Seed {
	var fresh []schemas.Seed
	for _, seed := range given {
		if sum := sha256.Sum256(seeds.Encode(seed.Input)); !h.known[sum] {
			h.known[sum] = true
			fresh = append(fresh, seed)
		}
	}
	h.seeds = append(h.seeds, fresh...)
	return fresh
}

// open returns the events that begin the session, and tells the user how it begins.
func (h *history) open(o Options, server *executor.Server, fresh []schemas.Seed, dictionary [][]byte) ([]schemas.Event, error) {
	// Reports make commands from these, which must work in any folder.
	dir, err := filepath.Abs(o.Server.Dir)
	if err != nil {
		return nil, fmt.Errorf("finding the working folder: %w", err)
	}
	commandLine := slices.Clone(os.Args)
	if commandLine[0] = self(); commandLine[0] != programName {
		if path, err := os.Executable(); err == nil {
			commandLine[0] = path
		}
	}
	event := &schemas.Campaign{
		Command: o.Server.Command, RunFlags: o.Server.Flags(), Dir: dir, CommandLine: commandLine, Tool: o.Tool,
		Build: server.Build(), Inference: 1, Settings: o.Settings, Seeds: fresh, Dictionary: dictionary,
	}
	if h.last != nil {
		event.Inference = h.last.Inference
		if dictionary == nil {
			event.Dictionary = h.last.Dictionary
		}
		o.Notify(fmt.Sprintf("resuming the campaign in %s, with %s", o.Output, counted(len(fresh), "new seed")))
		if h.last.Build != event.Build {
			event.Inference++
			o.Notify("the server has been rebuilt: running the corpus again and recalibrating, so coverage and states start afresh")
		}
	}
	ready := server.Ready()
	how := "forking it for each execution"
	if ready.Reset == schemas.ResetCold {
		how = "starting it cold for each execution, which is slower: " + ready.ResetReason
	}
	o.Notify(fmt.Sprintf("fuzzing %s with %s, a time-out of %v per message and --seed %d; %s",
		ready.Address, counted(len(h.seeds), "seed"), ready.Timeout, o.Settings.RandomSeed, how))

	var events []schemas.Event
	if !h.described[event.Build] {
		modules, err := server.Symbols()
		if err != nil {
			return nil, err
		}
		for _, module := range modules {
			events = append(events, module)
		}
	}
	return append(events, event, ready), nil
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
