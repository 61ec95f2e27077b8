package clickhousetest

import "regexp"

// A Query is one of the manual's.
type Query struct{ Title, SQL string }

// Queries returns those in the text of docs/sql.md.
func Queries(manual string) (queries []Query) {
	for _, match := range regexp.MustCompile("(?s)\n### ([^\n]+).*?```sql\n(.*?)```").FindAllStringSubmatch(manual, -1) {
		queries = append(queries, Query{match[1], match[2]})
	}
	return queries
}
