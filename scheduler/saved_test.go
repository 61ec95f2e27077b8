package scheduler

import (
	"math/rand/v2"
	"testing"

	"statewalk/schemas"
)

func (r *rig) restartFromCheckpoint() []byte {
	data, err := r.scheduler.MarshalBinary()
	r.scheduler = new(Scheduler)
	if err == nil {
		err = r.scheduler.UnmarshalBinary(data)
	}
	if err != nil {
		r.t.Fatal(err)
	}
	return data
}

func TestACheckpointChangesNoLaterJob(t *testing.T) {
	for _, selection := range selections() {
		settings := selecting(selection, selection)
		straight, restarted := newRig(t, settings, "s1 s2 quit", "s2"), newRig(t, settings, "s1 s2 quit", "s2")
		for round := range 150 {
			for _, r := range []*rig{straight, restarted} {
				r.walkLength = 400
				switch {
				case round == 90:
					r.rebuild("s3")
				case round%17 == 5:
					r.store(&schemas.JobDone{Job: r.take().ID, Fate: schemas.FateLost})
				case round%17 == 6:
					r.publish(&schemas.Lease{})
				default:
					busy(r, round%4)
				}
			}
			restarted.restartFromCheckpoint()
			equal(t, string(selection), restarted.queue, straight.queue)
		}
		equal(t, "model", summary(restarted.scheduler.model), summary(straight.model))
	}
}

func TestADamagedCheckpointIsRefusedOrUsable(t *testing.T) {
	r, random := started(t, defaults(), "s1 s2"), rand.New(rand.NewPCG(1, 0))
	busy(r, 20)
	data, refused := r.restartFromCheckpoint(), 0
	for range 300 {
		at, bit := random.IntN(len(data)), byte(1)<<random.IntN(8)
		data[at] ^= bit
		if s := New(); s.UnmarshalBinary(data) != nil {
			refused++
		} else {
			s.SetLoad(Load{Executors: 4})
			s.Next()
		}
		data[at] ^= bit
	}
	if refused == 0 {
		t.Error("nothing was refused")
	}
}
