package layout

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// Each sandbox holds a copy twice, as files and as a record, and watches every
// entry. These limits keep that small, and entering well under a second.
const (
	workingBytes   = 32 << 20
	workingEntries = 10_000
	// workingMounts bounds what is left read-only among the copies, at a mount each.
	workingMounts = 2000
	// workingLooks bounds the names read, also in folders that then do not fit.
	workingLooks = 40_000
	// smallFile is the most that is copied before all folders had their turn.
	smallFile = 256 << 10
	// largeFile is the most that is copied unasked.
	largeFile = workingBytes / 4

	writableBytes   = 256 << 20
	writableEntries = 50_000
)

// A budget is what may still be spent on copies.
type budget struct {
	bytes                  int64
	entries, mounts, looks int
}

// copyWritable plans a copy of all that is readable in the Writable paths.
func (p *planner) copyWritable() error {
	left := budget{bytes: writableBytes, entries: writableEntries}
	for _, path := range p.Writable {
		it, err := p.item(path)
		if err == nil {
			err = unix.Access(path, unix.R_OK)
		}
		if err == nil {
			err = p.copyWhole(it, &left)
		}
		if errors.Is(err, errTooMany) {
			return fmt.Errorf("--writable %q: the writable paths hold more than %d MiB or %d entries, and each sandbox "+
				"copies them; name only what the server writes to", path, writableBytes>>20, writableEntries)
		}
		if err != nil {
			return fmt.Errorf("--writable %q: %w", path, err)
		}
	}
	return nil
}

func (p *planner) copyWhole(it *Item, left *budget) error {
	switch {
	case it.Kind != Host && !it.sparse || it.Withheld:
		return nil
	case !it.IsFolder():
		if readable(it.Path) {
			it.Kind = File
			left.bytes -= it.Stat.Size
		}
		if left.bytes < 0 {
			return errTooMany
		}
		return nil
	}
	names, err := readNames(it.Path, left.entries)
	if errors.Is(err, errTooMany) {
		return err
	}
	if err != nil {
		return nil // it stays the host's, and Plan.ReadOnly says so
	}
	entries := p.unplanned(it.Path, names)
	left.entries -= len(entries)
	p.open(it, entries)
	for _, child := range entries {
		if err := p.copyWhole(child, left); err != nil {
			return err
		}
	}
	return nil
}

// item returns the item at path, which it plans as the host's if there is none.
func (p *planner) item(path string) (*Item, error) {
	if it := p.items[path]; it != nil {
		return it, nil
	}
	it, err := inspect(path)
	if err != nil {
		return nil, err
	}
	p.items[path] = it
	return it, nil
}

// open makes a folder private, with the given entries.
func (p *planner) open(folder *Item, entries []*Item) {
	folder.Kind, folder.sparse = Folder, false
	for _, it := range entries {
		p.items[it.Path] = it
	}
}

// copyWorking spends one budget on the working folder and on what the server
// needs from the scratch folders: the named first, then the shallow and small.
func (p *planner) copyWorking() error {
	dir, err := p.item(p.Dir)
	if err != nil {
		return fmt.Errorf("working folder %q: %w", p.Dir, err)
	}
	p.findNeeds()
	left := budget{workingBytes, workingEntries, workingMounts, workingLooks}
	roots := append([]*Item{dir}, p.itemsAt(p.tops)...)
	p.copyFolder(dir, &left)

	// What is named gets half at most, lest a large tree crowd out the working folder.
	half := budget{left.bytes / 2, left.entries / 2, left.mounts / 2, left.looks / 2}
	named := p.itemsAt(p.named)
	rest := p.copyTrees(named, half)
	left = budget{rest.bytes + half.bytes, rest.entries + half.entries, rest.mounts + half.mounts, rest.looks + half.looks}
	left = p.copyTrees(append(roots, named...), left)

	for _, it := range bySize(p.sorted()) {
		copyFile(it, largeFile, &left)
	}
	// What was named but not copied needs no mount where the host's files show anyway.
	for _, it := range named {
		if it.Kind == Host && p.nearest(filepath.Dir(it.Path)).Kind == Host {
			delete(p.items, it.Path)
		}
	}
	return nil
}

// itemsAt leaves out the paths that cannot be shown.
func (p *planner) itemsAt(paths []string) []*Item {
	var items []*Item
	for _, path := range paths {
		if it, err := p.item(path); err == nil {
			items = append(items, it)
		}
	}
	return items
}

// copyTrees copies breadth first, and returns what is left of the budget.
func (p *planner) copyTrees(roots []*Item, left budget) budget {
	for _, it := range roots {
		copyFile(it, largeFile, &left)
	}
	planned := map[string][]*Item{}
	for _, it := range p.sorted() {
		planned[filepath.Dir(it.Path)] = append(planned[filepath.Dir(it.Path)], it)
	}
	seen := map[*Item]bool{}
	for queue := slices.Clone(roots); len(queue) > 0; queue = queue[1:] {
		it := queue[0]
		if seen[it] || !it.IsFolder() || it.sparse {
			continue
		}
		seen[it] = true
		queue = append(queue, p.copyFolder(it, &left)...)
		if it.Kind == Folder {
			queue = append(queue, planned[it.Path]...)
		}
	}
	return left
}

// copyFolder makes a folder and its small files private if its entries fit the
// budget, and returns the entries that this added.
func (p *planner) copyFolder(folder *Item, left *budget) []*Item {
	if folder.Kind != Host && !folder.sparse || folder.Withheld || left.looks <= 0 {
		return nil
	}
	names, err := readNames(folder.Path, left.entries)
	left.looks -= len(names) + 1
	if err != nil {
		return nil
	}
	entries := p.unplanned(folder.Path, names)
	after := *left
	after.entries -= len(entries)
	after.mounts++ // the folder's own is no longer needed
	for _, it := range bySize(entries) {
		if it.Kind == Host {
			after.mounts--
			copyFile(it, smallFile, &after)
		}
	}
	if after.mounts < 0 {
		return nil
	}
	*left = after
	p.open(folder, entries)
	return entries
}

// copyFile makes a regular file private if it is at most limit bytes long and fits the budget.
func copyFile(it *Item, limit int64, left *budget) {
	if it.Kind != Host || it.IsFolder() || it.program {
		return
	}
	it.program = isProgram(it)
	if it.program || it.Stat.Size > min(limit, left.bytes) || !readable(it.Path) {
		return
	}
	it.Kind = File
	left.bytes -= it.Stat.Size
	left.mounts++
}

func bySize(items []*Item) []*Item {
	return slices.SortedStableFunc(slices.Values(items), func(a, b *Item) int { return cmp.Compare(a.Stat.Size, b.Stat.Size) })
}
