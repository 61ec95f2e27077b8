package main

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const finalExport = "export-final"

func (c *cluster) export(ctx context.Context, dir string) error {
	_, err := c.statewalk(ctx, hostA, "export", "-o", filepath.Join("..", dir))
	return err
}

// checkExports fails unless a new export has each corpus entry and finding of the earlier ones, under the same name.
func (c *cluster) checkExports(ctx context.Context, earlier []string) error {
	if err := c.export(ctx, finalExport); err != nil {
		return err
	}
	for _, dir := range earlier {
		inputs, err := fs.Glob(os.DirFS(dir), "replayable-*/*")
		if err != nil || len(inputs) == 0 {
			return fmt.Errorf("%s has no inputs", dir)
		}
		for _, name := range inputs {
			was, err := os.ReadFile(filepath.Join(dir, name))
			if err != nil {
				return err
			}
			if is, err := os.ReadFile(filepath.Join(finalExport, name)); err != nil || !bytes.Equal(is, was) {
				return fmt.Errorf("%s of %s is missing from %s, or differs", name, dir, finalExport)
			}
		}
	}
	return nil
}
