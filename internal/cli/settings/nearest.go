package settings

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/hbollon/go-edlib"
	"github.com/spf13/pflag"
)

// Nearest returns the first of the names that is most like the given one, and
// whether it is so like it that a slip is likely.
func Nearest(given string, names []string) (nearest string, likely bool) {
	const longest, shortestPart = 64, 3
	given = strings.ToLower(given[:min(len(given), longest)])
	// This counts the insertions, deletions, replacements and swaps of neighbours that turn one text into another.
	distance := edlib.OSADamerauLevenshteinDistance
	least := math.MaxInt
	for _, name := range names {
		// Doubled, so that a part of a name ranks between one slip and two.
		cost := 2 * distance(given, name)
		if min(len(given), len(name)) >= shortestPart && (strings.Contains(name, given) || strings.HasPrefix(given, name)) {
			cost = min(cost, 3)
		}
		if cost < least || cost == least && distance(given, name) < distance(given, nearest) {
			nearest, least = name, cost
		}
	}
	return nearest, least <= max(3, len(given)*2/3)
}

// nearestKey goes by meaning where spelling would mislead.
func nearestKey(name string, keys map[string]*pflag.Flag) string {
	meant := map[string]string{
		"seeds": "input", "corpus": "input", "server": commandKey, "target": commandKey, "args": commandKey, "cmd": commandKey,
		"port": "address", "duration": "time", "cwd": "dir", "jobs": "workers",
	}
	for long, key := range keys {
		if key.Shorthand != "" {
			meant[key.Shorthand] = long
		}
	}
	nearest, _ := Nearest(name, append(slices.Sorted(maps.Keys(keys)), commandKey))
	return cmp.Or(meant[name], nearest)
}
