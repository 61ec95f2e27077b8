package archiver

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The parts of a query in which words mean nothing.
const (
	quotedPattern  = `'(?:[^\\']|\\.)*'|"(?:[^\\"]|\\.)*"|` + "`(?:[^\\\\`]|\\\\.)*`"
	commentPattern = `(?:--|//|#)[^\n]*|/\*.*?\*/`
)

// A guard keeps a user's query to reading the server's own tables. The setting readonly
// cannot do that alone: what it allows depends on the server's version, and a
// profile may have fixed it at 2, which allows table functions and settings.
//
// It protects a user from a query that someone gave them. Only grants restrain whoever has the password.
type guard struct {
	// tableFunctions are in lower case. The value says that an ordinary function has the name too.
	tableFunctions map[string]bool
}

// tableFunctionsQuery asks the server itself, so that the functions of a later version are known too.
const tableFunctionsQuery = "SELECT lower(name) AS function, lower(name) IN (SELECT lower(name) FROM system.functions) AS ordinary FROM system.table_functions"

func (a *Archive) guard(ctx context.Context) (guard, error) {
	rows, err := selectRows[struct {
		Function string `ch:"function"`
		Ordinary uint8  `ch:"ordinary"`
	}](ctx, a, tableFunctionsQuery)
	g := guard{tableFunctions: map[string]bool{}}
	for _, row := range rows {
		g.tableFunctions[row.Function] = row.Ordinary != 0
	}
	return g, a.explain(ctx, "listing the table functions", err)
}

// admit returns the query with its comments blanked, since versions disagree on where those end.
func (g guard) admit(query string) (string, error) {
	comment := regexp.MustCompile(`(?s)^(?:` + commentPattern + `)`)
	var tokens []string
	query = regexp.MustCompile(`(?s)`+quotedPattern+`|`+commentPattern+`|\w+|[^\s\v]`).ReplaceAllStringFunc(query, func(token string) string {
		if comment.MatchString(token) {
			return strings.Repeat(" ", len(token))
		}
		tokens = append(tokens, strings.ToLower(token))
		return token
	})
	if reason := g.objection(tokens); reason != "" {
		return "", fmt.Errorf("%w: %s", ErrQuery, reason)
	}
	return query, nil
}

// objection says why a query is refused, or nothing.
func (g guard) objection(tokens []string) string {
	const readOnly = "statewalk sql is read-only, and "
	at := func(i int) string {
		if i < 0 || i >= len(tokens) {
			return ""
		}
		return tokens[i]
	}
	if !isOneOf(at(0), "select", "with", "from", "(", "describe", "desc", "show", "exists", "explain") {
		return readOnly + "takes a query that starts with SELECT, WITH, DESCRIBE, SHOW, EXISTS or EXPLAIN"
	}
	for i, token := range tokens {
		called := at(i+1) == "(" || at(i-1) == "apply" || at(i-1) == "(" && at(i-2) == "apply"
		name := strings.Trim(token, "\"`")
		ordinary, isTableFunction := g.tableFunctions[name]
		switch {
		case token[0] == '$' || token[0] < ' ' || token[0] > '~':
			// A current server has further kinds of quotes and spaces, behind which a call could hide.
			return fmt.Sprintf("the character %+q may stand only within quotes", token)
		case called && name != token && strings.Contains(name, `\`):
			return "write the function's name without escapes: " + token
		case called && (reachesOut(name) || isTableFunction && (!ordinary || standsForTable(tokens[:i]))):
			return readOnly + "runs no table function, nor another that reaches a file or a host: " + name + "(…)"
		case token == "settings" && !isOneOf(at(i-1), ".", "show", "changed") && at(i+1) != "from" && isName(at(i+1)) && isOneOf(at(i+2), "=", ",", ")", ";", ""):
			return readOnly + "changes no SETTINGS"
		case token == "parallel" && at(i+1) == "with":
			return readOnly + "runs one statement"
		}
	}
	return ""
}

// reachesOut knows the ordinary functions that read a file or ask another host.
func reachesOut(name string) bool {
	return isOneOf(name, "file", "hascolumnintable", "catboostevaluate") || strings.HasPrefix(name, "ai")
}

// standsForTable reports whether a table's name could follow the tokens.
func standsForTable(before []string) bool {
	if last := before[len(before)-1]; last != "," {
		return isOneOf(last, "from", "join", "describe", "desc", "table")
	}
	depth := 0
	for _, token := range slices.Backward(before) {
		switch {
		case token == ")":
			depth++
		case token == "(" && depth > 0:
			depth--
		case depth == 0 && isOneOf(token, "from", "select", "by", "("):
			return token == "from"
		}
	}
	return false
}

func isName(token string) bool { return strings.IndexAny(token, "abcdefghijklmnopqrstuvwxyz_\"`") == 0 }

func isOneOf(token string, choices ...string) bool { return slices.Contains(choices, token) }
