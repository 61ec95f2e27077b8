package agent

import (
	"cmp"
	"slices"

	"statewalk/executor/internal/sandbox"
	"statewalk/runtime/contract"
)

// describeCopies tells the runtime the way to the working folder, and returns the copies whose owners it needs.
// A server that starts as an ordinary user owns them all.
func (s *server) describeCopies() []sandbox.Owned {
	if s.box == nil {
		return nil
	}
	copy(s.shared.Copies.Way[:], s.box.Way())
	if s.config.UID != 0 {
		return nil
	}
	return s.box.Owned()
}

func (s *server) noteOwners(files []sandbox.Owned) {
	copies := &s.shared.Copies
	files = files[:min(len(files), len(copies.Owners))]
	slices.SortFunc(files, func(a, b sandbox.Owned) int { return cmp.Compare(a.Inode, b.Inode) })
	for i, file := range files {
		copies.Owners[i] = contract.Owner{Inode: file.Inode, User: file.User, Group: file.Group}
	}
	copies.OwnerCount = uint64(len(files))
}

// enter sends the agent its configuration, and then the owners that it cannot see from inside the sandbox.
func (a *Agent) enter(config *Config) error {
	a.sandbox = config.Sandbox
	resp, err := a.call(request{Config: config})
	if err == nil && len(resp.Owned) > 0 {
		sandbox.FindOwners(resp.Owned)
		_, err = a.call(request{Owners: resp.Owned})
	}
	return err
}
