package folder

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"statewalk/internal/log/fold"
)

// Corpus gives the folder with the corpus of the campaign in dir, if dir is a campaign's folder.
func Corpus(dir string) (string, bool) {
	return filepath.Join(dir, queueName), checkMarker(dir) == nil
}

// ReadCompacted tells how the last session of the campaign in dir ran its server. Its Campaign is not nil.
func ReadCompacted(ctx context.Context, dir string, notify func(string)) (brief *fold.Compacted, err error) {
	visit, err := Open(ctx, dir, notify)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, visit.Close()) }()
	if visit.Log != nil {
		brief, err = fold.LoadCompacted(ctx, visit.Log)
	}
	if err == nil && (brief == nil || brief.Campaign == nil) {
		err = fmt.Errorf("the campaign in %s has no record of its server; give the command after --", shown(dir))
	}
	return brief, err
}
