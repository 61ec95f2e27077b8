package campaign

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"statewalk/archiver"
	"statewalk/executor"
	"statewalk/internal/bug"
	"statewalk/internal/log/bus"
	"statewalk/internal/log/fold"
	"statewalk/internal/seeds"
	"statewalk/internal/text"
	"statewalk/schemas"
)

// A past is what a session needs to know of those before it.
type past struct {
	// last is empty for a new campaign.
	last        *schemas.Campaign
	lastSession schemas.Position
	seeds       []schemas.Seed
	known       map[[sha256.Size]byte]bool
	described   map[string]bool
	// names has that of each session.
	names []string
	bugs  []*bug.Bug

	// inference is the latest, or 0. broken says that it has lost an event that its state IDs depend on.
	inference schemas.InferenceID
	adopted   *schemas.Adoption
	broken    bool
}

func newPast(brief *fold.Compacted) *past {
	p := &past{last: new(schemas.Campaign), known: map[[sha256.Size]byte]bool{}, described: map[string]bool{}, bugs: brief.Bugs.All()}
	for _, record := range brief.Records {
		switch event := record.Event.(type) {
		case *schemas.Campaign:
			// A build's symbols precede the first Campaign event that names it.
			p.last, p.lastSession, p.described[event.Build], p.names = event, record.Position, true, append(p.names, event.Name)
			p.unseen(event.Seeds)
			if event.Inference > p.inference {
				p.inference, p.adopted, p.broken = event.Inference, event.Adopted, false
			}
		case *schemas.Calibration:
			p.inference = max(p.inference, event.Inference)
		case *schemas.StateAdded:
			p.inference = max(p.inference, event.Inference)
		case *schemas.SetAside:
			if record.Damaged() != nil && event.Of == schemas.KindCampaign {
				p.lastSession, p.broken = record.Position, true
			}
			p.broken = p.broken || record.Damaged() != nil && (event.Of == "" || event.Of.Ordered())
		}
	}
	return p
}

// unseen returns the seeds that the campaign did not have yet, and adds them.
func (p *past) unseen(given []schemas.Seed) []schemas.Seed {
	var fresh []schemas.Seed
	for _, seed := range given {
		if sum := sha256.Sum256(seeds.Encode(seed.Input)); !p.known[sum] {
			p.known[sum] = true
			fresh = append(fresh, seed)
		}
	}
	p.seeds = append(p.seeds, fresh...)
	return fresh
}

// open returns the events that begin the session, and tells the user how it begins.
func (p *past) open(o Options, server *executor.Server, fresh []schemas.Seed, dictionary [][]byte, replay *schemas.Replay) ([]schemas.Event, error) {
	// Reports make commands from these, which must work in any folder.
	dir, err := filepath.Abs(o.Server.Dir)
	if err != nil {
		return nil, fmt.Errorf("finding the working folder: %w", err)
	}
	event := &schemas.Campaign{
		Name: o.Name, Command: o.Server.Command, RunFlags: o.Server.Flags(), FuzzFlags: o.fuzzFlags(), Dir: dir,
		CommandLine: commandLine(), Tool: o.Tool,
		Build: server.Build(), Inference: max(p.inference, 1), Settings: o.Settings, Seeds: fresh, Dictionary: dictionary,
	}
	if o.Output != "" {
		event.Folder, _ = filepath.Abs(o.Output) // It fails only as the last did.
	}
	event.Settings.Method = p.method(o.Settings.Method, replay)
	if replay != nil && event.Settings.Method != replay.Method {
		return nil, fmt.Errorf("the replay %s was made with --inference %.40s: leave out --inference or --adopt", replay.Name, replay.Method)
	}
	if dictionary == nil {
		event.Dictionary = p.last.Dictionary
	}
	if p.inference > 0 {
		which := o.Name
		if o.Output != "" {
			which = "in " + o.Output
		}
		o.Notify(fmt.Sprintf("resuming the campaign %s, with %s", which, text.Count(len(fresh), "new seed")))
		if why := p.renew(event, replay); why != "" {
			// On a cluster, an analyzer may be opening the next inference just now.
			event.Inference++
			if o.Settings.Lease != 0 && p.last.Settings.Method == schemas.MethodLearned {
				event.Inference, event.Follows = event.Inference+1, p.inference
			}
			o.Notify(why)
		} else if p.last.Base() < event.Inference {
			event.Since = p.last.Base()
		}
	}
	revisions, err := p.recheck(server, o.Notify)
	if err != nil {
		return nil, err
	}
	ready := server.Ready()
	how := executor.DescribeReset(ready)
	if o.Workers > 1 {
		how += fmt.Sprintf("; %d workers", o.Workers)
	}
	o.Notify(fmt.Sprintf("fuzzing %s with %s, a time-out of %v per message and --seed %d; %s",
		ready.Address, text.Count(len(p.seeds), "seed"), ready.Timeout, o.Settings.RandomSeed, how))

	var events []schemas.Event
	if !p.described[event.Build] {
		modules, err := server.Symbols()
		if err != nil {
			return nil, err
		}
		for _, module := range modules {
			events = append(events, module)
		}
	}
	return slices.Concat(events, []schemas.Event{event, ready}, revisions), nil
}

// method is the one that the user asks for, or else the replay's, or else the campaign's own.
func (p *past) method(asked string, replay *schemas.Replay) string {
	switch {
	case replay != nil:
		return cmp.Or(asked, replay.Method)
	case len(p.names) > 0:
		return cmp.Or(asked, schemas.MethodOf(p.last.Settings.Method))
	}
	return cmp.Or(asked, schemas.MethodLearned)
}

// renew says why the session needs a new inference, if it does, and gives the event what that starts with.
func (p *past) renew(event *schemas.Campaign, replay *schemas.Replay) (why string) {
	rebuilt := p.last.Build != event.Build
	if replay != nil {
		adoption := &schemas.Adoption{Replay: replay.Name, Epsilon: replay.Epsilon}
		why = fmt.Sprintf("the replay %s is of another build, so only its ε of %d is adopted: running the corpus again", replay.Name, replay.Epsilon)
		if replay.Build == event.Build {
			adoption.Learned = replay.Learned
			for _, state := range replay.States {
				adoption.Digests = append(adoption.Digests, state.Digest)
				if replay.Learned != nil {
					adoption.Meanings = append(adoption.Meanings, state.Meaning)
				}
			}
			why = fmt.Sprintf("adopting the replay %s, with ε fixed at %d: running the corpus again to map it onto those states", replay.Name, replay.Epsilon)
		}
		if rebuilt || p.broken || event.Settings.Method != schemas.MethodOf(p.last.Settings.Method) || !reflect.DeepEqual(adoption, p.adopted) {
			event.Adopted = adoption
			return why
		}
	}
	switch {
	case p.broken:
		return "an event that the states depend on is damaged: running the corpus again and recalibrating"
	case rebuilt:
		return "the server has been rebuilt: running the corpus again and recalibrating, so coverage and states start afresh"
	case event.Settings.Method != schemas.MethodOf(p.last.Settings.Method):
		return "changing to --inference " + event.Settings.Method + ": running the corpus again, so states start afresh"
	}
	return ""
}

// commandLine is how to start this session again, without passwords and the values of --env.
func commandLine() []string {
	args, _ := schemas.HideEnv(os.Args)
	for i := 1; i < len(args) && args[i] != "--"; i++ {
		args[i] = archiver.Redact(bus.Redact(args[i], args[i-1] == "--nats"))
	}
	args[0] = self()
	if args[0] != programName {
		if path, err := os.Executable(); err == nil {
			args[0] = path
		}
	}
	return args
}
