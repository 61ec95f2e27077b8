package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"statewalk/schemas"
)

// unknown stands for a value that the log lacks.
const unknown = "?"

// A Place is a variable or a field that holds state. It may stand for several of schemas.Place.
type Place struct {
	Name  string `json:"name"`
	Where string `json:"where"`
	// Start is its value before the first message.
	Start string `json:"start"`
	// Witness says that it does not tell states apart, but follows from places that do.
	Witness bool `json:"witness"`

	// parts are indexes into schemas.Learned.Places.
	parts []int
}

// mergePlaces makes one Place of those that have the same name and location, such as the bytes of one field.
func mergePlaces(learned []schemas.Place) (places []Place) {
	index, starts := map[[2]string]int{}, make([]string, len(learned))
	for part, place := range learned {
		name := place.Name
		if name == "" {
			name = fmt.Sprintf("%s+%#x[%d]", place.Object.Module, place.Object.Site, place.Offset)
		}
		key := [2]string{name, place.Where}
		if _, known := index[key]; !known {
			index[key] = len(places)
			places = append(places, Place{Name: name, Where: place.Where, Witness: true})
		}
		merged := &places[index[key]]
		merged.parts = append(merged.parts, part)
		merged.Witness = merged.Witness && place.Witness
		starts[part] = place.Start
	}
	for i := range places {
		places[i].Start = places[i].valueIn(starts)
	}
	return places
}

// valueIn picks the place's value from those of all learned places. If its parts disagree, it lists each. The bytes
// of one field never do, since each has the value of the whole field.
func (p Place) valueIn(values []string) string {
	if p.parts[len(p.parts)-1] >= len(values) {
		return unknown
	}
	first := values[p.parts[0]]
	if !slices.ContainsFunc(p.parts, func(part int) bool { return values[part] != first }) {
		return cmp.Or(first, unknown)
	}
	each := make([]string, len(p.parts))
	for i, part := range p.parts {
		each[i] = cmp.Or(values[part], unknown)
	}
	return strings.Join(each, " / ")
}

// A Difference is a place with its values in two states.
type Difference struct {
	Place
	From string `json:"from"`
	To   string `json:"to"`
}

// differences lists the places whose values differ between two states, in the order of Places but with the witnesses last.
func (m *Machine) differences(from, to State) []Difference {
	var telling, witnesses []Difference
	for i, place := range m.Places {
		switch d := (Difference{place, from.Values[i], to.Values[i]}); {
		case d.From == d.To:
		case place.Witness:
			witnesses = append(witnesses, d)
		default:
			telling = append(telling, d)
		}
	}
	return append(telling, witnesses...)
}
