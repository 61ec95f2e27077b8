package archiver

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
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

// Query runs one statement that only reads the server's tables. In it, {campaign:String} stands for campaign.
func (a *Archive) Query(ctx context.Context, query, campaign string, result Result) error {
	guard, err := a.guard(ctx)
	if err != nil {
		return err
	}
	query, err = guard.admit(query)
	if err != nil {
		return err
	}
	query, err = bindCampaign(query, campaign)
	if err != nil {
		return err
	}
	settings, err := a.readOnlySettings(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows, err := a.conn.Query(clickhouse.Context(ctx, clickhouse.WithSettings(settings)), query)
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
	for rows.Next() {
		if err := pass(rows.Scan, types, result); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return a.explainQuery(ctx, err)
	}
	if err := pass(rows.Totals, types, result); !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	return nil
}

// readOnlySettings are none for a user whose profile is read-only already, since that may not change readonly.
func (a *Archive) readOnlySettings(ctx context.Context) (clickhouse.Settings, error) {
	set, err := selectColumn[string](ctx, a, "SELECT value FROM system.settings WHERE name = 'readonly' AND value != '0'")
	if len(set) > 0 {
		return nil, nil
	}
	return clickhouse.Settings{"readonly": 1}, a.explain(ctx, "reading the user's profile", err)
}

// pass gives result the row that scan reads.
func pass(scan func(...any) error, types []driver.ColumnType, result Result) error {
	values, targets := make([]reflect.Value, len(types)), make([]any, len(types))
	for i, column := range types {
		target := reflect.New(reflect.TypeFor[any]())
		if scanned := column.ScanType(); scanned != nil {
			target = reflect.New(scanned)
		}
		values[i], targets[i] = target.Elem(), target.Interface()
	}
	if err := scan(targets...); err != nil {
		return fmt.Errorf("%w: %w; toString() makes any value readable", ErrQuery, err)
	}
	for i, column := range types {
		if day, ok := targets[i].(*time.Time); ok && !strings.Contains(column.DatabaseTypeName(), "Time") {
			values[i] = reflect.ValueOf(day.Format(time.DateOnly))
		}
	}
	return result.Row(values)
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
	tokens := regexp.MustCompile(`(?s)` + quotedPattern + `|` + commentPattern + `|\{\s*campaign\s*(?::\s*String\s*)?\}`)
	bound = tokens.ReplaceAllStringFunc(query, func(token string) string {
		if token[0] != '{' {
			return token
		}
		if campaign == "" {
			err = fmt.Errorf("%w: it uses %s, and no campaign is named; give a folder or --campaign", ErrQuery, campaignParameter)
		}
		return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(campaign) + "'"
	})
	// The server leaves these clauses to its client, and would pass over them.
	ending := regexp.MustCompile(`(?i)\b(?:INTO\s+OUTFILE|FORMAT\s+(\w+))[\s;]*$`).FindStringSubmatch(tokens.ReplaceAllString(query, " "))
	if ending != nil && !regexp.MustCompile(`(?i)^(ASC|DESC|FROM|AS|IN|LIKE|FINAL)?$`).MatchString(cmp.Or(ending[1], "OUTFILE")) {
		err = fmt.Errorf("%w: choose the format with --format, and the file with >", ErrQuery)
	}
	return bound, err
}
