package archiver_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"statewalk/archiver"
	"statewalk/schemas"
)

func TestEventsComeBackByteForByte(t *testing.T) {
	r, l := newRig(t), sampleLog(t)
	for seed := range byte(5) { // These fill several batches and pages.
		l.add(t, &schemas.Execution{Trace: schemas.Trace{Snapshots: []schemas.Snapshot{{Patches: []schemas.Patch{{Data: noise(seed%3, 5<<20)}}}}}})
	}
	r.copy(ftp, l)
	if !reflect.DeepEqual(r.read(ftp), l) {
		t.Error("the events have changed")
	}
	r.expect("SELECT count() FROM raw_dumps", "6")
}

func TestRedeliveryChangesNoAnswer(t *testing.T) {
	r, l := newRig(t), sampleLog(t)
	check(t, r.Exec(t.Context(), "SYSTEM STOP MERGES"))
	defer func() { check(t, r.Exec(t.Context(), "SYSTEM START MERGES")) }()
	// Each time, the archiver dies before it can note what it has stored.
	for _, end := range []int{11, 16, 4, len(l)} {
		r.copy(ftp, l[:end])
		check(t, r.Exec(t.Context(), "TRUNCATE TABLE raw_progress"))
		check(t, r.Exec(t.Context(), "TRUNCATE TABLE typed_progress"))
	}
	r.expect("SELECT count() FROM typed_executions", "9")
	check(t, r.Exec(t.Context(), "INSERT INTO raw_events SELECT * FROM raw_events"))
	r.expect("SELECT count() FROM raw_dumps", "3")
	var copiers errgroup.Group
	for range 3 {
		copiers.Go(func() error {
			_, err := r.Copy(t.Context(), ftp, l.source, func(archiver.Receipt) {})
			return err
		})
	}
	check(t, copiers.Wait())
	r.expectSampleLog()
	if !reflect.DeepEqual(r.read(ftp), l) {
		t.Error("the events have changed")
	}
}

func TestOverlappingBatchesGiveEachPathOnce(t *testing.T) {
	const seed = 1
	t.Logf("seed %d", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	r := newRig(t)
	var l log
	l.add(t, &schemas.Campaign{Settings: paper, Inference: 1})
	for source := range schemas.Position(60) {
		l.add(t, &schemas.StateSequence{Run: schemas.Run{Inference: 1}, Source: source, States: []schemas.StateID{0, 1}})
	}
	// Each copier has read how far the archive goes when another gets in before it.
	reached := 1
	var race func(depth int)
	race = func(depth int) {
		end := min(reached+random.IntN(6), len(l))
		_, err := r.Copy(t.Context(), ftp, func(ctx context.Context, from schemas.Position, visit func(schemas.Stored) error) error {
			if depth > 0 {
				race(depth - 1)
			}
			return l[:end].source(ctx, from, visit)
		}, func(archiver.Receipt) {})
		check(t, err)
		reached = max(reached, end)
		r.expect("SELECT count(), uniqExact(execution) FROM transitions", fmt.Sprint(reached-1, reached-1))
	}
	for reached < len(l) {
		race(random.IntN(4))
	}
	r.expect("SELECT count() > 60 FROM typed_paths", "1")
}

func TestTablesDroppedUnderACopierLeaveNoHole(t *testing.T) {
	r, l := newRig(t), sampleLog(t)
	r.copy(ftp, l[:9])
	_, err := r.Copy(t.Context(), ftp, func(ctx context.Context, from schemas.Position, visit func(schemas.Stored) error) error {
		return errors.Join(r.Exec(ctx, "DROP TABLE typed_jobs"), r.Migrate(ctx), l.source(ctx, from, visit))
	}, nil)
	if err == nil || !strings.Contains(err.Error(), "dropped while") {
		t.Errorf("got %v", err)
	}
	r.copy(ftp, l)
	r.expectSampleLog()
}

func TestOnlyWhatIsStoredIsAcknowledged(t *testing.T) {
	r, l := newRig(t), sampleLog(t)
	r.copy(ftp, l[:5])
	check(t, r.Exec(t.Context(), "RENAME TABLE typed_paths TO away"))
	_, err := r.Copy(t.Context(), ftp, l.source, func(archiver.Receipt) { t.Error("a batch was acknowledged") })
	if end, _ := r.End(t.Context(), ftp); err == nil || end != 5 {
		t.Errorf("the archive goes to %d, after %v", end, err)
	}
	check(t, r.Exec(t.Context(), "RENAME TABLE away TO typed_paths"))
	r.copy(ftp, l)
	r.expectSampleLog()
}

func TestDroppedTablesAreFilledAgain(t *testing.T) {
	r, l := newRig(t), sampleLog(t)
	r.copy(ftp, l)
	all := strings.Split(r.ask("SELECT name FROM system.tables WHERE database = currentDatabase() AND name LIKE 'typed%'"), "|")
	for _, tables := range [][]string{{"typed_paths", "transitions"}, all} {
		for _, table := range tables {
			check(t, r.Exec(t.Context(), "DROP TABLE "+table))
		}
		check(t, r.Migrate(t.Context()))
		r.expect("SELECT count() FROM transitions", "0")
		check(t, r.Refill(t.Context(), func(archiver.Receipt) {}))
		r.expectSampleLog()
	}
	check(t, r.Exec(t.Context(), "DROP TABLE raw_dumps"))
	check(t, r.Migrate(t.Context()))
	r.copy(ftp, l)
	r.expectSampleLog()
}

func TestDamagedEventIsKeptAndBlocksNothing(t *testing.T) {
	r, l := newRig(t), sampleLog(t)
	l[1].Body = []byte("\xc1 is no msgpack")
	var damaged []*schemas.SetAside
	_, err := r.Copy(t.Context(), ftp, l.source, func(receipt archiver.Receipt) { damaged = append(damaged, receipt.Damaged...) })
	if err != nil || len(damaged) != 1 || damaged[0].Position != 2 {
		t.Fatalf("got %+v, %v", damaged, err)
	}
	r.expect("SELECT position, kind FROM events WHERE error LIKE '%damaged%'", "2 job")
	r.expect("SELECT count() FROM transitions", "3")
	if back := r.read(ftp)[1]; string(back.Body) != string(l[1].Body) || back.Err == nil {
		t.Errorf("got %+v", back)
	}

	check(t, r.Exec(t.Context(), "TRUNCATE TABLE raw_dumps"))
	if back := r.read(ftp); len(back) != len(l) || !errors.Is(back[2].Err, schemas.ErrDamaged) || back[3].Err != nil {
		t.Errorf("without its dumps, an execution gives %v", back[2].Err)
	}
}

func TestLostRowsAreNoticedAndStoredAgain(t *testing.T) {
	r, l := newRig(t), sampleLog(t)
	l = slices.Delete(l, 13, 14) // A chunk's position is no loss.
	end := l[len(l)-1].Position
	source := func(_ context.Context, from schemas.Position, visit func(schemas.Stored) error) (err error) {
		for _, event := range l {
			if event.Position >= from && err == nil {
				err = visit(event)
			}
		}
		return err
	}
	_, err := r.Copy(t.Context(), ftp, source, func(archiver.Receipt) {})
	check(t, err)
	check(t, r.Secure(t.Context(), ftp, 1, end, nil))
	for _, loss := range [][]string{
		{"TRUNCATE TABLE raw_dumps"},
		{
			"CREATE TABLE kept ENGINE = Memory AS SELECT * FROM raw_events WHERE position NOT IN (3, 18)",
			"TRUNCATE TABLE raw_events", "INSERT INTO raw_events SELECT * FROM kept",
		},
	} {
		for _, statement := range loss {
			check(t, r.Exec(t.Context(), statement))
		}
		if back := r.read(ftp); len(back) != len(l) || !errors.Is(back[2].Err, schemas.ErrDamaged) {
			t.Errorf("after %q, it has %d events", loss, len(back))
		}
		check(t, r.Secure(t.Context(), ftp, 1, end, source))
		if !reflect.DeepEqual(r.read(ftp), l) {
			t.Errorf("after %q, the events have changed", loss)
		}
	}

	whole := slices.Clone(l)
	l[2].Body, l[2].Err = nil, schemas.ErrDamaged
	check(t, r.Exec(t.Context(), "TRUNCATE TABLE raw_progress"))
	_, err = r.Copy(t.Context(), ftp, source, func(archiver.Receipt) {})
	check(t, errors.Join(err, r.Exec(t.Context(), "OPTIMIZE TABLE raw_events FINAL")))
	if !reflect.DeepEqual(r.read(ftp), whole) {
		t.Error("a damaged event has replaced a good one")
	}
}

func TestCopyThatComesSecondIsRefused(t *testing.T) {
	r, one := newRig(t), sampleLog(t)
	other := slices.Clone(one)
	other[15].Time = one[0].Time
	_, err := r.Copy(t.Context(), ftp, func(ctx context.Context, from schemas.Position, visit func(schemas.Stored) error) error {
		r.copy(ftp, one)
		return other.source(ctx, from, visit)
	}, nil)
	if !errors.Is(err, archiver.ErrOtherLog) || !reflect.DeepEqual(r.read(ftp), one) {
		t.Errorf("got %v", err)
	}
}

func TestCampaignsShareADatabaseButNoName(t *testing.T) {
	r, l := newRig(t), sampleLog(t)
	other := archiver.Stream{Campaign: `it's \ "other"`}
	r.copy(ftp, l)
	r.copy(other, l[:8])
	r.expect("SELECT campaign, count() FROM transitions GROUP BY campaign ORDER BY campaign", `ftp 3|it's \ "other" 2`)
	r.expect("SELECT count() FROM raw_dumps", "3")
	if names, err := r.Campaigns(t.Context()); err != nil || !slices.Equal(names, []string{"ftp", other.Campaign}) {
		t.Errorf("got %q, %v", names, err)
	}

	diverged := slices.Clone(l)
	diverged.add(t, &schemas.Job{ID: 9})
	diverged[len(l)-1].Time = l[0].Time
	for _, copied := range []log{diverged, l[:10]} {
		if _, err := r.Copy(t.Context(), ftp, copied.source, nil); !errors.Is(err, archiver.ErrOtherLog) {
			t.Errorf("got %v", err)
		}
	}
}

func TestInferencesHaveNames(t *testing.T) {
	r, l := newRig(t), sampleLog(t)
	l.add(t, &schemas.Campaign{Settings: paper, Inference: 2},
		&schemas.Calibration{Inference: 2, Order: 1, Epsilon: 30, Adopted: &schemas.Adoption{Digests: []string{"aa"}}})
	r.copy(ftp, l)
	for id, states := range map[uint64][]schemas.StateID{1 << 60: {0, 9, 9}, 1<<60 + 1: {0, 1, 1}} {
		var result log
		result.add(t, &schemas.Paths{Paths: []schemas.Path{{Sighting: schemas.Sighting{Source: 3}, States: states}}},
			&schemas.Replay{Name: "wide", Epsilon: 30})
		r.copy(archiver.Stream{Campaign: "ftp", Replay: id}, result)
	}
	r.expect("SELECT inference, is_replay, epsilon FROM inferences ORDER BY inference", "earlier-1 0 15|live 0 30|wide 1 30")
	r.expect("SELECT inference, states FROM paths WHERE execution = 3 ORDER BY inference", "earlier-1 [0 1 2]|wide [0 1 1]")
	r.expect("SELECT state, digest FROM states WHERE inference = 'live'", "1 aa")
}

func TestMigrations(t *testing.T) {
	r := newRig(t)
	r.copy(ftp, sampleLog(t))
	migrations, err := schemas.Migrations()
	check(t, err)
	later := append(slices.Clone(migrations), schemas.Migration{
		"DROP TABLE IF EXISTS dumps", "CREATE VIEW IF NOT EXISTS dumps AS SELECT hash AS dump, 7 AS seven FROM raw_dumps FINAL",
	})
	for range 2 {
		check(t, r.MigrateTo(t.Context(), later))
		r.expect("SELECT sum(seven) FROM dumps", "21")
		check(t, r.Exec(t.Context(), "DROP TABLE dumps"))
	}
	if err := r.Migrate(t.Context()); !errors.Is(err, archiver.ErrNewerSchema) || !strings.Contains(err.Error(), "upgrade statewalk") {
		t.Errorf("got %v", err)
	}

	foreign := connect(t)
	check(t, foreign.Exec(t.Context(), "CREATE TABLE events (x UInt8) ENGINE = Memory"))
	if err := foreign.Migrate(t.Context()); err == nil || !strings.Contains(err.Error(), "has a table events") {
		t.Errorf("got %v", err)
	}
	foreign.expect("SHOW TABLES", "events")
}

// This is how CONTRIBUTING.md says to add a column.
func TestAMigrationCanHaveATypedTableFilledAgain(t *testing.T) {
	r := newRig(t)
	r.copy(ftp, sampleLog(t))
	migrations, err := schemas.Migrations()
	check(t, err)
	var again schemas.Migration
	for _, table := range []string{"typed_progress", "typed_findings"} {
		create := slices.IndexFunc(migrations[0], func(s string) bool { return strings.HasPrefix(s, "CREATE TABLE IF NOT EXISTS "+table) })
		again = append(again, "DROP TABLE IF EXISTS "+table, strings.Replace(migrations[0][create], "(", "(novel UInt8,", 1))
	}
	check(t, r.MigrateTo(t.Context(), append(migrations, again)))
	check(t, r.Refill(t.Context(), func(archiver.Receipt) {}))
	r.expect("SELECT title, novel FROM typed_findings FINAL", "first 0")
	r.expectSampleLog()
}

func TestNewerEventIsNotArchived(t *testing.T) {
	r, l := newRig(t), sampleLog(t)
	l[3].Version = schemas.Version + 1
	if _, err := r.Copy(context.Background(), ftp, l.source, nil); !errors.Is(err, schemas.ErrNewerVersion) {
		t.Errorf("got %v", err)
	}
}
