package text

import "testing"

func TestCutsKeepCharactersAndEscapesWhole(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Line("\"a\\x00\"\t\n\x1b"), `"a\x00"\t\n\x1b`},
		{Cut("héllo", 5), "héllo"},
		{Cut("héllo", 3), "hé…"},
		{Cut("héllo", 0), ""},
		{Excerpt([]byte("é\r\n"), 5), `é\r\n`},
		{Excerpt([]byte("é\r\n!"), 5), `é\r…`},
		{Excerpt([]byte("ab\xffc"), 5), `ab…`},
		{Excerpt(nil, 5), ""},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
