package archiver_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"statewalk/archiver"
)

// spellings are the ways to reach a table function. NAME and (ARGS) stand for it.
var spellings = []string{
	"SELECT * FROM NAME(ARGS)", "DESCRIBE NAME(ARGS)", "desc table NAME (ARGS)", "DESCRIBE (SELECT * FROM NAME(ARGS))",
	"DESCRIBE `NAME`(ARGS)", `DESCRIBE "NAME"(ARGS)`, "DESCRIBE NAME/* ( */(ARGS)", "DESCRIBE NAME -- it's\n(ARGS)",
	"SELECT * FROM system.one, NAME(ARGS)", "SELECT * FROM (SELECT 1 ORDER BY 1) AS one, NAME(ARGS)", "SELECT * FROM system.one CROSS JOIN NAME(ARGS)",
	"SELECT 1 IN (SELECT * FROM NAME(ARGS))", "EXPLAIN SELECT * FROM NAME(ARGS)",
	// Only a current server knows these comments, quotes and spaces.
	"DESCRIBE # it's\nNAME(ARGS) -- '", "DESCRIBE // it's\nNAME(ARGS) -- '", "DESCRIBE “NAME”(ARGS)", "DESCRIBE NAME\u00a0(ARGS)",
	"SELECT $$'$$ FROM NAME(ARGS) -- '",
}

func spell(spelling, name, args string) string {
	return strings.NewReplacer("NAME", name, "ARGS", args).Replace(spelling)
}

// forEachProfile gives test the archive of r as a user with readonly at 0, 1 and 2.
func (r rig) forEachProfile(test func(rig)) {
	for level, url := range []string{server.URL, server.ReaderURL(1), server.ReaderURL(2)} {
		address, err := archiver.ParseURL(url + "/" + r.ask("SELECT currentDatabase()"))
		check(r.T, err)
		r.Run(fmt.Sprint("readonly=", level), func(t *testing.T) {
			archive, err := archiver.ConnectExisting(t.Context(), address)
			check(t, err)
			defer archive.Close()
			test(rig{t, archive})
		})
	}
}

func TestQueriesReachNothingOutside(t *testing.T) {
	var connections atomic.Int32
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, 1) }))
	web.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
	web.Start()
	defer web.Close()
	url, host := "'"+web.URL+"', 'TSV', 'x UInt8'", "'"+web.Listener.Addr().String()+"'"
	queries := []string{
		"DESCRIBE `ur\\x6c`(" + url + ")", "SELECT hasColumnInTable(" + host + ", 'system', 'one', 'dummy')",
		"CREATE TEMPORARY TABLE t (x UInt8)", "KILL QUERY WHERE 0", "SET max_threads = 1", "SELECT 1 SETTINGS max_threads = 1",
		"SELECT * FROM (SELECT 1 settings `max_threads`=1)",
	}
	for _, spelling := range spellings {
		queries = append(queries, spell(spelling, "url", url), spell(spelling, "remote", host+", system.one"), spell(spelling, "numbers", "1"))
	}
	connect(t).forEachProfile(func(r rig) {
		for _, query := range queries {
			if err := r.Query(r.Context(), query, "", new(answer)); !errors.Is(err, archiver.ErrQuery) {
				r.Errorf("%s: got %v", query, err)
			}
		}
	})
	if connections.Load() > 0 {
		t.Error("a query has reached the listener")
	}
}

func TestReadOnlyUsersCanQuery(t *testing.T) {
	r := newRig(t)
	r.copy(ftp, sampleLog(t))
	r.forEachProfile(func(r rig) {
		r.expect("SELECT count() FROM transitions WHERE campaign = {campaign:String}", "3")
		r.expect("SELECT 'url(é$#' AS url, 2 AS settings, settings AS `é` /* url( */ FROM system.one -- file(", "url(é$# 2 2")
		r.expect("SELECT value != '0' FROM system.settings WHERE name = 'readonly'", "1")
		r.expect("EXISTS TABLE states", "1")
		if !strings.Contains(r.ask("DESCRIBE states"), "digest") || !strings.Contains(r.ask("SHOW TABLES"), "arcs") {
			r.Error("the views are not described")
		}
	})
}
