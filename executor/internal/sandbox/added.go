package sandbox

import "os"

// MakeRoom lets a server add this many more bytes to the private files, for a caller that watches Added.
func (b *Box) MakeRoom(size int64) error {
	b.capacity.pages += uint64(size) / uint64(os.Getpagesize())
	used, err := usage()
	if err != nil {
		return err
	}
	b.firstPages = used.pages
	return resize(b.capacity)
}

// Added returns by how many bytes the private files have grown since MakeRoom, the deleted ones that are still
// open included.
func (b *Box) Added() int64 {
	used, _ := usage() // MakeRoom has shown that it works.
	return max(int64(used.pages)-int64(b.firstPages), 0) * int64(os.Getpagesize())
}
