package archiver_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"statewalk/archiver"
)

func TestURLsNeverShowTheirPassword(t *testing.T) {
	for text, want := range map[string]string{
		"clickhouse://me:s3cret@localhost":                               "clickhouse://me@localhost:9000/statewalk",
		"tcp://me:s3cret%40@[::1]:19000/fuzz":                            "tcp://me@[::1]:19000/fuzz",
		"clickhouse://localhost?username=me&password=s3cret&secure=true": "clickhouse://me@localhost:9440/statewalk",
		"clickhouse://me:s3cret@p@localhost":                             "clickhouse://me@localhost:9000/statewalk",
		"clickhouse://me:s3cret/x@localhost":                             "malformed",
		"clickhouse://me:1/s3cret@localhost":                             "only letters",
		"clickhouse://me:1?s3cret@localhost":                             "malformed",
		"clickhouse://me:1#s3cret@localhost":                             "malformed",
		"clickhouse://me:s3cret%zz@localhost":                            "malformed",
		"clickhouse://me:s3cret@localhost/a`b":                           "only letters",
		"clickhouse://me:s3cret@localhost?dial_timeout=soon":             "bad option",
		"postgres://me:s3cret@localhost":                                 "unknown scheme",
	} {
		address, err := archiver.ParseURL(text)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%v", address)
		}
		if !strings.Contains(got, want) || strings.Contains(got+archiver.Redact(text), "s3cret") {
			t.Errorf("%q: got %s, and %s", text, got, archiver.Redact(text))
		}
	}
}

func TestConnectNamesTheCause(t *testing.T) {
	known, err := url.Parse(server.URL)
	check(t, err)
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, closed.Close())
	for _, c := range []struct {
		user, host, says string
		is               error
	}{
		{"default:s3cret", known.Host, "password", archiver.ErrRefused},
		{"nobody:s3cret", known.Host, "nobody", archiver.ErrRefused},
		{"default:s3cret", closed.Addr().String(), "connection refused", archiver.ErrUnreachable},
		{"default:s3cret%0A", web.Listener.Addr().String(), "native protocol", nil},
	} {
		address, err := archiver.ParseURL("clickhouse://" + c.user + "@" + c.host)
		check(t, err)
		_, err = archiver.Connect(t.Context(), address)
		if err == nil || c.is != nil && !errors.Is(err, c.is) || !strings.Contains(err.Error(), c.says) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestPrivateServerIsSharedAndGuarded(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a <folder> & 'more'")
	owner, err := archiver.OpenPrivate(t.Context(), dir, 0)
	check(t, err)
	defer owner.Close()
	check(t, owner.Migrate(t.Context()))
	rig{t, owner}.copy(ftp, sampleLog(t))
	guest, err := archiver.OpenPrivate(t.Context(), dir, 0)
	check(t, err)
	check(t, guest.Close())
	rig{t, owner}.expect("SELECT count() FROM transitions", "3")

	text, err := os.ReadFile(filepath.Join(dir, "url"))
	check(t, err)
	known, err := url.Parse(strings.TrimSpace(string(text)))
	check(t, err)
	bare, err := archiver.ParseURL("clickhouse://" + known.Host)
	check(t, err)
	if _, err := archiver.Connect(t.Context(), bare); !errors.Is(err, archiver.ErrRefused) || known.Hostname() != "127.0.0.1" {
		t.Errorf("without a password, %s gives %v", known.Host, err)
	}
	if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the folder is %v, %v", info.Mode(), err)
	}
	check(t, owner.Close())

	moved := filepath.Join(t.TempDir(), "moved")
	check(t, os.Rename(dir, moved))
	again, err := archiver.OpenPrivate(t.Context(), moved, 0)
	check(t, err)
	defer again.Close()
	rig{t, again}.expectSampleLog()
}

func TestBrokenServerIsQuoted(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "archive")
	t.Setenv(archiver.ServerVariable, "no-such-clickhouse")
	if _, err := archiver.OpenPrivate(t.Context(), dir, 0); !errors.Is(err, archiver.ErrNoServer) {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("a folder was made for no server")
	}
	t.Setenv(archiver.ServerVariable, "cat")
	if _, err := archiver.OpenPrivate(t.Context(), dir, 0); err == nil || !strings.Contains(err.Error(), "--config-file") {
		t.Errorf("got %v", err)
	}
}
