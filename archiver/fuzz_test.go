package archiver

import (
	"bytes"
	"errors"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"statewalk/schemas"
)

func FuzzParseURL(f *testing.F) {
	f.Add("clickhouse://me:", "@localhost/campaigns?secure=true")
	f.Add("https://me:x%40", "@[::1]:8443/?dial_timeout=1s")
	f.Add("tcp://localhost?password=", "&debug=no")
	f.Fuzz(func(t *testing.T, before, after string) {
		const password = "Sesame0pens"
		address, err := ParseURL(before + password + after)
		if err != nil {
			return
		}
		shown := address.String()
		if strings.Contains(address.options.Auth.Password, password) && !strings.Contains(before+after, password) && strings.Contains(shown, password) {
			t.Fatalf("%s shows the password", shown)
		}
		if again, err := ParseURL(shown); err != nil || again.String() != shown {
			t.Fatalf("%s is read as %v, %v", shown, again, err)
		}
	})
}

func FuzzRedact(f *testing.F) {
	f.Add("", "")
	f.Add("a@b/", "?#%")
	f.Fuzz(func(t *testing.T, before, after string) {
		const middle = "Sesame0pens"
		// A URL ends with its line.
		if password := before + middle + after; !strings.Contains(password, "\n") {
			if got := Redact("clickhouse://me:" + password + "@host/db"); strings.Contains(got, middle) {
				t.Fatalf("%q shows the password", got)
			}
		}
	})
}

func FuzzBindCampaign(f *testing.F) {
	f.Add("SELECT '{campaign}', {campaign:String} -- {campaign}", "it's")
	f.Add("SELECT 1 /* ' */ FORMAT JSON;", `\`)
	f.Fuzz(func(t *testing.T, query, campaign string) {
		bound, err := bindCampaign(query, campaign)
		if err != nil && !errors.Is(err, ErrQuery) || !strings.Contains(query, "campaign") && bound != query {
			t.Fatalf("%q became %q, %v", query, bound, err)
		}
		// Whatever the name holds stays within its string, so a parameter after it is still seen.
		literal, _ := bindCampaign("{campaign}", campaign)
		if again, _ := bindCampaign(literal+" {campaign}", "x"); again != literal+" 'x'" {
			t.Fatalf("%q breaks out of its string: %s", campaign, again)
		}
	})
}

func FuzzAdmit(f *testing.F) {
	f.Add("SELECT a, format('{}', 1) /* ' */ FROM t, (SELECT 1) # x")
	f.Add("DESC `url`('x') SETTINGS a = 1")
	g := guard{map[string]bool{"url": false, "format": true}}
	f.Fuzz(func(t *testing.T, query string) {
		admitted, err := g.admit(query)
		if err != nil {
			return
		}
		// The server must get nothing that was not looked at, and its errors the same positions.
		if again, err := g.admit(admitted); err != nil || again != admitted || len(admitted) != len(query) {
			t.Fatalf("%q became %q, and then %q, %v", query, admitted, again, err)
		}
	})
}

func FuzzJoinEvent(f *testing.F) {
	f.Add([]byte("head,tail"), []byte("dump"), uint32(9), uint32(5), uint32(13))
	f.Add([]byte("\x28\xb5\x2f\xfd"), []byte{}, uint32(100), uint32(200), uint32(0))
	f.Fuzz(func(t *testing.T, rest, dump []byte, packed, offset, size uint32) {
		const largest = 1 << 16
		at := min(int(offset), len(rest))
		whole := slices.Concat(rest[:at], dump, rest[at:])
		row := eventRow{
			Body: string(rest), PackedSize: packed % largest, Size: size % largest,
			Hashes: []string{"h"}, Offsets: []uint32{offset}, Checksum: crc32.ChecksumIEEE(whole),
		}
		body, err := row.join(map[string][]byte{"h": dump})
		if err == nil && !bytes.Equal(body, whole) || err != nil && !errors.Is(err, schemas.ErrDamaged) {
			t.Fatalf("got %q, %v; want %q or damage", body, err, whole)
		}
	})
}
