package layout

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
)

// maxFrameEntries bounds the mounts, one per entry, that leaving one name out of a folder costs.
const maxFrameEntries = 2000

// hide removes the hidden paths from the parts of the view that are the host's,
// and makes room there for scratch folders that the host lacks.
func (p *planner) hide() error {
	for _, path := range p.Hidden {
		if p.nearest(path).Kind != Host {
			continue
		}
		// A frame also keeps out what the host creates later.
		above := follow(filepath.Dir(path)).reached
		err := p.frame(above)
		if err == nil {
			continue
		}
		it, unreachable := inspect(path)
		switch {
		case errors.Is(unreachable, fs.ErrPermission):
			// It is out of the server's reach as well.
		case it == nil:
			return fmt.Errorf("hide %q: list %q: %w; create the folder first, or choose another place", path, above, err)
		case it.IsFolder():
			p.makeUp(path, Frame, it.Stat.Mode)
		default:
			p.makeUp(path, Closed, it.Stat.Mode)
		}
	}
	for _, path := range p.scratch {
		if above := filepath.Dir(path); follow(path).missing != "" && p.nearest(above).Kind == Host {
			if err := p.frame(above); err != nil {
				return fmt.Errorf("add %q, which the host lacks: list %q: %w", path, above, err)
			}
		}
	}
	return nil
}

// frame replaces a folder of the host with one that has the same visible entries.
func (p *planner) frame(path string) error {
	names, err := readNames(path, maxFrameEntries)
	if err != nil {
		return err
	}
	folder, err := inspect(path)
	if err != nil {
		return err
	}
	folder.Kind = Frame
	p.items[path] = folder
	for _, it := range p.unplanned(path, names) {
		if it.Kind != Pipe {
			p.items[it.Path] = it
		}
	}
	return nil
}
