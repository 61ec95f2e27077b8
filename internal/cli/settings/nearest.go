package settings

import (
	"math"
	"strings"
)

// Nearest returns the first of the names that is most like the given one, and
// whether it is so like it that a slip is likely.
func Nearest(given string, names []string) (nearest string, likely bool) {
	const longest, shortestPart = 64, 3
	given = strings.ToLower(given[:min(len(given), longest)])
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

// distance counts the insertions, deletions, replacements and swaps of neighbours that turn a into b.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					d[i][j] = min(d[i][j], 1+d[i-2][j-2])
				}
			}
		}
	}
	return d[len(a)][len(b)]
}
