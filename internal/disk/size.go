package disk

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// A Size is a number of bytes that people write with a unit.
type Size int64

// prefixes are those of 1024 or 1000 to the power of 1, 2 and so on.
const prefixes = "KMGT"

// ParseSize reads 500MB or 1.5GiB. A bare prefix, as in 2G, counts in powers of 1024.
func ParseSize(text string) (Size, error) {
	match := regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([KMGT])(IB|I|B)?|B?)$`).FindStringSubmatch(strings.ToUpper(strings.TrimSpace(text)))
	if match == nil {
		return 0, errors.New("write a size such as 500MB or 20GiB")
	}
	bytes, err := strconv.ParseFloat(match[1], 64)
	if base := 1024.0; match[2] != "" {
		if match[3] == "B" {
			base = 1000
		}
		bytes *= math.Pow(base, float64(strings.Index(prefixes, match[2])+1))
	}
	if err != nil || bytes > math.MaxInt64/2 {
		return 0, errors.New("that size is too large")
	}
	return Size(bytes), nil
}

// String rounds to a tenth of the unit.
func (s Size) String() string {
	value, unit := float64(s), "B"
	for i := 0; i < len(prefixes) && value >= 1024; i++ {
		value, unit = value/1024, prefixes[i:i+1]+"iB"
	}
	return strconv.FormatFloat(math.Round(value*10)/10, 'f', -1, 64) + unit
}
