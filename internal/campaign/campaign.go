// Package campaign opens and ends the sessions of a campaign: on this machine,
// where it also runs all the stages, or on a cluster, where services do.
package campaign

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"syscall"
	"time"

	"statewalk/archiver"
	"statewalk/executor"
	"statewalk/internal/campaign/known"
	"statewalk/internal/campaign/stage"
	"statewalk/internal/disk"
	"statewalk/internal/folder"
	"statewalk/internal/log/bus"
	"statewalk/internal/log/fold"
	"statewalk/internal/log/status"
	"statewalk/internal/seeds"
	"statewalk/schemas"
)

var errNoSeeds = errors.New("no seeds: give -i a folder with at least one file of client messages")

// Options describe a session.
type Options struct {
	Output string
	// Seeds may be empty when resuming. So may Dictionary, which keeps the last one.
	Seeds, Dictionary string
	Reading           seeds.Options
	Server            executor.Options
	// Settings with no DiskBudget keep the last session's, as an empty Name does its name.
	Settings schemas.Settings
	Name     string
	// ClickHouse is the archive, or nil for a private one. NoArchive asks for none.
	ClickHouse *archiver.Address
	NoArchive  bool
	// Adopt names a replay whose states and radius the campaign takes over.
	Adopt string
	// Workers is how many executors run here.
	Workers int
	// Duration is how long to fuzz, or 0 for as long as the context lasts.
	Duration time.Duration
	// UntilCrash ends the session once the campaign has a crash that is neither fixed nor Known.
	UntilCrash bool
	Known      known.List
	// Tool is statewalk's version.
	Tool string
	// Notify receives what the user should know, and Progress the status about once a second.
	Notify   func(string)
	Progress func(status.Status)
	// Watch, if set, is called in place of Progress. The fold is its own only during the call.
	Watch func(status.Status, *fold.Campaign)
}

// An Outcome is how a session left the campaign.
type Outcome struct {
	Status status.Status
	// Findings holds those of earlier sessions too, unless they are fixed.
	Findings []folder.Saved
	// Fuzzed says that the session gave the server a mutated input.
	Fuzzed bool
}

// Run fuzzes until the time is up or ctx ends, either of which is success once
// fuzzing has begun.
func Run(ctx context.Context, o Options) (Outcome, error) {
	outcome, err := run(ctx, o)
	if errors.Is(err, bus.ErrFull) || errors.Is(err, syscall.ENOSPC) {
		// Others filled the disk between two looks at it, and every stage has its own way to say so.
		if free, _ := disk.Free(o.Output); disk.Size(free) < disk.Reserve {
			err = disk.Usage{Free: disk.Size(free)}.Check()
		}
	}
	return outcome, err
}

// load reads what the user gives the session.
func (o *Options) load(replays folder.Replays) (given []schemas.Seed, dictionary [][]byte, adopted *schemas.Replay, err error) {
	if o.Seeds != "" {
		var warnings []string
		given, warnings, err = o.Reading.Load(o.Seeds)
		for _, warning := range warnings {
			o.Notify(warning)
		}
	}
	if err == nil && o.Dictionary != "" {
		dictionary, err = seeds.LoadDictionary(o.Dictionary, o.Notify)
	}
	if err == nil && o.Adopt != "" {
		adopted, err = replays.Load(o.Adopt)
	}
	return given, dictionary, adopted, err
}

func run(ctx context.Context, o Options) (outcome Outcome, err error) {
	given, dictionary, adopted, err := o.load(folder.ReplaysOf(o.Output))
	if err != nil {
		return outcome, err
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
	if err := fold.Scrub(ctx, log.Log); err != nil {
		return outcome, err
	}
	brief, err := fold.LoadCompacted(ctx, log.Log)
	if err != nil {
		return outcome, err
	}
	past := newPast(brief)
	fresh := past.unseen(given)
	if len(past.seeds) == 0 {
		return outcome, errNoSeeds
	}
	o.Name = cmp.Or(o.Name, past.last.Name, folder.NewName(home.Path()))
	o.Settings.DiskBudget = cmp.Or(o.Settings.DiskBudget, past.last.Settings.DiskBudget, int64(disk.DefaultBudget))
	env := &stage.Env{Log: log.Log, Notify: o.Notify, Logger: slog.New(slog.DiscardHandler)}
	keeper := newKeeper(o, env, home.Path(), cmp.Or(past.names...))
	defer keeper.history.Disconnect()
	if err := keeper.prepare(ctx, !slices.Contains(past.names, o.Name)); err != nil {
		return outcome, err
	}

	fuzzing, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	o.Server.Hidden, o.Server.Notify = append(o.Server.Hidden, folder.Near(o.Server.Dir, home.Path())...), o.Notify
	server, err := executor.Open(fuzzing, o.Server)
	if err != nil {
		return outcome, err
	}
	defer server.Close()
	if err := server.Calibrate(past.seeds); err != nil {
		return outcome, err
	}

	servers, err := server.Copies(fuzzing, max(o.Workers, 1))
	for _, each := range servers {
		defer each.Close()
	}
	if err != nil {
		return outcome, err
	}

	opening, err := past.open(o, server, fresh, dictionary, adopted)
	if err != nil {
		return outcome, err
	}
	entries, err := o.Server.Entries()
	if err == nil {
		err = home.KeepEnv(entries)
	}
	if err != nil {
		return outcome, err
	}
	begun = true
	home.Unsettle()
	for _, event := range opening {
		if _, err := log.Publish(context.WithoutCancel(ctx), event); err != nil {
			return outcome, err
		}
	}
	if err := log.Share(); err != nil {
		o.Notify("warning: sql and replay cannot read this campaign while it runs: " + err.Error())
	}
	s := &session{options: o, env: env, servers: servers, keeper: keeper, stop: stop}
	s.reopen = func() (*executor.Server, error) {
		// Without a sandbox, it would still hold its port.
		server.Close()
		again := o.Server.Following(server.Ready())
		again.Notify = nil
		return executor.Open(ctx, again)
	}
	return s.run(fuzzing, home)
}
