package archiver

import (
	"cmp"
	"fmt"
	"math"

	"statewalk/schemas"
)

// Names that SQL gives the inferences of the log. A replay may take neither.
const (
	LiveInference = "live"
	// EarlierPrefix and its number name an inference that was live before.
	EarlierPrefix = "earlier-"
)

func (p projection) name(name string, inference uint64) {
	p.row("typed_inferences (campaign, inference, inference_id, is_replay)", name, inference, p.stream.Replay != 0)
}

// makeLive names the inference that the event opens, if any. A projection sees no other event, so before is the
// inference that the event claims to follow. Of the rows with one name the table keeps the highest inference,
// so a revision that came too late changes nothing.
func (p projection) makeLive(before schemas.InferenceID) {
	live := before.After(p.record.Event)
	if live == before {
		return
	}
	p.name(LiveInference, uint64(live))
	if before > 0 {
		p.name(fmt.Sprint(EarlierPrefix, before), uint64(before))
	}
}

func (p projection) calibration(e *schemas.Calibration, now schemas.Sighting) {
	id, adopted := uint64(e.Inference), cmp.Or(e.Adopted, &schemas.Adoption{})
	p.makeLive(e.Revises)
	p.epsilon(id, e.Order, e.Epsilon)
	p.method(id, e.Method, e.Since)
	p.places(id, cmp.Or(e.Learned, adopted.Learned))
	for i, digest := range adopted.Digests {
		p.state(id, schemas.StateID(i+1), digest, now, 0)
	}
	for i, meaning := range adopted.Meanings {
		p.meaning(id, schemas.StateID(i+1), meaning)
	}
}

func (p projection) replay(e *schemas.Replay) {
	id := p.stream.Replay
	p.epsilon(id, 1, e.Epsilon)
	p.method(id, e.Method, 0)
	p.places(id, e.Learned)
	for i, state := range e.States {
		p.state(id, schemas.StateID(i+1), state.Digest, state.Sighting, state.Message)
		p.meaning(id, schemas.StateID(i+1), state.Meaning)
	}
	p.name(e.Name, id)
}

func (p projection) method(inference uint64, method string, since schemas.InferenceID) {
	var inherits uint16
	if since > 0 && uint64(since) < inference {
		inherits = uint16(min(inference-uint64(since), math.MaxUint16))
	}
	p.row("typed_methods (campaign, inference_id, position, calibrated, method, inherits)",
		inference, uint64(p.record.Position), p.record.Event.Kind() != schemas.KindCampaign, method, inherits)
}

func (p projection) places(inference uint64, learned *schemas.Learned) {
	if learned == nil {
		return
	}
	for i, place := range learned.Places {
		p.row("typed_places (campaign, inference_id, part, name, location, witness)", inference, uint32(i+1), place.Name, place.Where, place.Witness)
	}
	p.meaning(inference, schemas.StartState, schemas.Meaning{Values: each(learned.Places, func(place schemas.Place) string { return place.Start })})
}

func (p projection) meaning(inference uint64, state schemas.StateID, meaning schemas.Meaning) {
	if !meaning.IsZero() {
		p.row("typed_meanings (campaign, inference_id, state, label, texts)", inference, uint32(state), meaning.Label, meaning.Values)
	}
}
