package schemas

import (
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
)

// Migration n is sql/<n>_<topic>.sql. A released one is never changed.
//
//go:embed sql/*.sql
var migrationFiles embed.FS

// A Migration is the statements that take the archive's schema to the next
// version. Each can be run twice, since a migration may be cut off.
type Migration []string

// Migrations lists them in order. The schema's version is the number that have been applied.
func Migrations() ([]Migration, error) {
	names, err := fs.Glob(migrationFiles, "sql/*.sql")
	if err != nil {
		return nil, err
	}
	comments := regexp.MustCompile(`(?m)^\s*--.*$`)
	migrations := make([]Migration, len(names))
	for i, name := range names {
		if !strings.HasPrefix(name, fmt.Sprintf("sql/%04d_", i+1)) {
			return nil, fmt.Errorf("migration %d is misnamed %s", i+1, name)
		}
		source, err := migrationFiles.ReadFile(name)
		if err != nil {
			return nil, err
		}
		for statement := range strings.SplitSeq(comments.ReplaceAllString(string(source), ""), ";\n") {
			statement = strings.TrimSpace(statement)
			if statement != "" {
				migrations[i] = append(migrations[i], statement)
			}
		}
	}
	return migrations, nil
}
