package archiver

import (
	"context"
	"errors"
	"maps"
	"slices"
)

// A batch holds rows for the driver, by table. A key is "name (columns)".
type batch map[string][][]any

func (b batch) add(table string, row ...any) { b[table] = append(b[table], row) }

// insert goes by the tables' names, which puts raw_progress before typed_progress.
func (a *Archive) insert(ctx context.Context, b batch) error {
	for _, table := range slices.Sorted(maps.Keys(b)) {
		if err := limited(ctx, func(ctx context.Context) error { return a.insertRows(ctx, table, b[table]) }); err != nil {
			return err
		}
	}
	return nil
}

func (a *Archive) insertRows(ctx context.Context, table string, rows [][]any) error {
	insert, err := a.conn.PrepareBatch(ctx, "INSERT INTO "+table)
	if err != nil {
		return err
	}
	for _, row := range rows {
		if err := insert.Append(row...); err != nil {
			return errors.Join(err, insert.Close())
		}
	}
	return insert.Send()
}
