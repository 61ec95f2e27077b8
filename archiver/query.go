package archiver

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// ErrQuery is a query's own fault.
var ErrQuery = errors.New("the query failed")

// campaignParameter is written as ClickHouse's own client takes it.
const campaignParameter = "{campaign:String}"

// A Result takes the answer to a query.
type Result interface {
	Columns(names []string) error
	// Row's values have the driver's types, and are valid only during the call.
	Row(values []reflect.Value) error
}

// Query runs one statement that changes nothing. In it, {campaign:String} stands for campaign.
func (a *Archive) Query(ctx context.Context, query, campaign string, result Result) error {
	query, err := bindCampaign(query, campaign)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows, err := a.conn.Query(clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"readonly": 1})), query)
	if err != nil {
		return a.explainQuery(ctx, err)
	}
	defer func() {
		cancel() // Closing would otherwise read the rest of the answer.
		rows.Close()
	}()
	if err := result.Columns(rows.Columns()); err != nil {
		return err
	}
	types := rows.ColumnTypes()
	values, targets := make([]reflect.Value, len(types)), make([]any, len(types))
	for rows.Next() {
		for i, column := range types {
			target := reflect.New(reflect.TypeFor[any]())
			if scanned := column.ScanType(); scanned != nil {
				target = reflect.New(scanned)
			}
			values[i], targets[i] = target.Elem(), target.Interface()
		}
		if err := rows.Scan(targets...); err != nil {
			return fmt.Errorf("%w: %w; toString() makes any value readable", ErrQuery, err)
		}
		if err := result.Row(values); err != nil {
			return err
		}
	}
	return a.explainQuery(ctx, rows.Err())
}

func (a *Archive) explainQuery(ctx context.Context, err error) error {
	exception, fromServer := errors.AsType[*clickhouse.Exception](err)
	switch {
	case !fromServer || ctx.Err() != nil:
		return a.explain(ctx, "running the query", err)
	case exception.Code == codeReadOnly:
		return fmt.Errorf("%w: statewalk sql is read-only (%s)", ErrQuery, messageOf(exception))
	case exception.Code == codeUnknownTable:
		return fmt.Errorf("%w: %s\n`SHOW TABLES` lists the views", ErrQuery, messageOf(exception))
	}
	return fmt.Errorf("%w: %s", ErrQuery, messageOf(exception))
}

// bindCampaign fills in the parameter, except in strings, quoted names and
// comments. ClickHouse 18.16 has no parameters of its own.
func bindCampaign(query, campaign string) (bound string, err error) {
	quoted := func(mark string) string { return mark + `(?:[^\\` + mark + `]|\\.)*` + mark }
	tokens := regexp.MustCompile(`(?s)` + strings.Join([]string{
		quoted(`'`), quoted(`"`), quoted("`"), `--[^\n]*`, `/\*.*?\*/`, `\{\s*campaign\s*(?::\s*String\s*)?\}`,
	}, "|"))
	bound = tokens.ReplaceAllStringFunc(query, func(token string) string {
		if token[0] != '{' {
			return token
		}
		if campaign == "" {
			err = fmt.Errorf("%w: it uses %s, and no campaign is named; give a folder or --campaign", ErrQuery, campaignParameter)
		}
		return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(campaign) + "'"
	})
	return bound, err
}
