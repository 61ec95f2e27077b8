package archiver

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
)

// A batch holds rows for the driver, by table. A key is "name (columns)".
type batch map[string][][]any

func (b batch) add(table string, row ...any) { b[table] = append(b[table], row) }

// insert stores the names of inferences last, since a name makes a replay visible.
func (a *Archive) insert(ctx context.Context, b batch) error {
	tables := slices.Sorted(maps.Keys(b))
	if i := slices.IndexFunc(tables, func(table string) bool { return strings.HasPrefix(table, "typed_inferences ") }); i >= 0 {
		tables[i], tables[len(tables)-1] = tables[len(tables)-1], tables[i]
	}
	for _, table := range tables {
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
