package bus

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"statewalk/schemas"
)

func FuzzAddress(f *testing.F) {
	f.Add("nats://me:", "@a:4222, tls://b")
	f.Add("", "@[::1]")
	f.Fuzz(func(t *testing.T, before, after string) {
		const secret = "Sesame0pens"
		address := Address{URLs: before + secret + after}
		if err := address.Check(); err != nil {
			if strings.Contains(err.Error(), secret) {
				t.Fatalf("the error quotes the URL: %v", err)
			}
			return
		}
		shown := address.String()
		if strings.Contains(shown, "@") || strings.Count(shown, ",") != strings.Count(address.URLs, ",") {
			t.Fatalf("%q is shown as %q", address.URLs, shown)
		}
		for each := range strings.SplitSeq(address.URLs, ",") {
			if u, _ := parseURL(each); strings.Contains(u.User.String(), secret) && strings.Count(each, secret) == 1 && strings.Contains(Redact(each, true), secret) {
				t.Fatalf("%q is redacted to %q", each, Redact(each, true))
			}
		}
	})
}

func FuzzParseBodyHeader(f *testing.F) {
	f.Add("123 4 5")
	f.Add("0 0")
	f.Fuzz(func(t *testing.T, header string) {
		checksum, parts, err := parseBodyHeader(nats.Header{bodyHeader: {header}})
		if err != nil {
			if !errors.Is(err, schemas.ErrDamaged) {
				t.Fatalf("an error of no known class: %v", err)
			}
			return
		}
		written := fmt.Sprint(checksum, " ", strings.Trim(fmt.Sprint(parts), "[]"))
		sum, again, err := parseBodyHeader(nats.Header{bodyHeader: {written}})
		if len(parts) == 0 || slices.Contains(parts, 0) || err != nil || sum != checksum || !slices.Equal(again, parts) {
			t.Fatalf("%q gives %d and %d, and then %d and %d, %v", header, checksum, parts, sum, again, err)
		}
	})
}
