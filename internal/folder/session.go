package folder

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"statewalk/executor"
	"statewalk/schemas"
)

// A Session is a logged session as it would be run today: its paths follow a project that has moved, and its
// --env flags have names only, so that it can be shown and written into scripts.
type Session struct {
	Campaign *schemas.Campaign
	// Ready is empty if the session never got that far.
	Ready *schemas.Ready

	move Move
	// loggedEnv has the NAME=VALUE entries that the log itself holds for the session.
	loggedEnv []string
}

// Relocate returns a session of the campaign that is in dir now. If dir is empty, the campaign has no folder
// and no path changes. ready may be nil.
func Relocate(dir string, logged *schemas.Campaign, ready *schemas.Ready) Session {
	m := MoveFor(logged, dir)
	runFlags, loggedEnv := schemas.HideEnv(logged.RunFlags)
	commandLine, _ := schemas.HideEnv(logged.CommandLine)
	s := Session{Campaign: new(*logged), Ready: new(*cmp.Or(ready, new(schemas.Ready))), move: m, loggedEnv: loggedEnv}
	if dir != "" {
		s.Campaign.Folder, _ = filepath.Abs(dir)
	}
	s.Campaign.Dir = m.Path(logged.Dir)
	s.Campaign.Command = m.Words(logged.Command)
	s.Campaign.RunFlags = m.Words(runFlags)
	s.Campaign.CommandLine = m.Words(commandLine)
	s.Ready.Address = m.Word(s.Ready.Address)
	return s
}

// Env returns the NAME=VALUE entry that the campaign has for one of the session's --env flags, or "" if it has none.
func (s Session) Env(name string) (string, error) {
	kept, err := Env(s.Campaign.Folder)
	return s.move.Word(entryOf(slices.Concat(s.loggedEnv, kept), name)), err
}

// RelocateOptions is Relocate for the options that a finding's reproduce.sh gives, which name the campaign's
// folder as it was then with --found-in. That folder is now the one that holds the first input, if any does.
// Each --env without a value gets the campaign's.
func RelocateOptions(o *executor.Options, foundIn string, inputs []string) error {
	dir := foundIn
	if len(inputs) > 0 {
		dir = cmp.Or(Holding(inputs[0]), dir)
	}
	kept, err := Env(dir)
	if err != nil {
		return err
	}
	m := MoveOf(foundIn, dir, o.Dir, o.Command[0])
	o.Env = slices.Clone(o.Env)
	for i, name := range o.Env {
		o.Env[i] = cmp.Or(entryOf(kept, name), name)
	}
	o.Dir = m.Path(o.Dir)
	for _, word := range []*string{&o.Hook, &o.Address} {
		*word = m.Word(*word)
	}
	for _, words := range []*[]string{&o.Command, &o.Readable, &o.Writable, &o.Helpers, &o.Env} {
		*words = m.Words(*words)
	}
	return nil
}

// entryOf returns the last NAME=VALUE entry for a name, or "".
func entryOf(entries []string, name string) string {
	for _, entry := range slices.Backward(entries) {
		if strings.HasPrefix(entry, name+"=") {
			return entry
		}
	}
	return ""
}
