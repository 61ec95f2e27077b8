package folder

import (
	"errors"
	"testing"
)

func TestReaderGivesWayToACampaign(t *testing.T) {
	dir := t.TempDir()
	first, err := Claim(dir)
	check(t, err)
	before := Stamp(dir)
	check(t, first.Close())
	if Stamp(dir) == before {
		t.Error("the stamp does not show that the session has ended")
	}

	ctx, gone := GiveWay(t.Context(), dir)
	reader, err := Open(ctx, dir, func(string) {})
	check(t, err)
	if ctx.Err() != nil {
		t.Fatal("the reader is told to leave though nobody wants the folder")
	}
	left := make(chan error)
	go func() {
		<-ctx.Done()
		err := reader.Close()
		gone()
		left <- err
	}()
	second, err := Claim(dir)
	check(t, err)
	check(t, errors.Join(<-left, second.Close()))
}
