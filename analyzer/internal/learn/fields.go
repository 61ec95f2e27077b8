package learn

import (
	"bytes"
	"math/bits"
	"slices"

	"statewalk/analyzer/internal/dump"
	"statewalk/analyzer/internal/memdiff"
	"statewalk/analyzer/internal/naming"
	"statewalk/analyzer/internal/places"
	"statewalk/schemas"
)

// A candidate is a place that is no noise.
type candidate struct {
	*series
	grade grade
	word  wordKey
	hint  naming.Hint
	// company is how many worse candidates always change with it.
	company int
}

// A survey takes the words that changed apart, and judges their fields.
type survey struct {
	*tree
	sample *Sample
	pools  *pools

	candidates []*candidate
	ignored    map[reason]int
	// textual has, for each word so far, the bytes that belong to strings.
	textual map[wordKey]uint8
	// spanned has the words of the strings that are taken for the names of states.
	spanned map[wordKey]bool
	// judged has the verdict on each fingerprint, with the series that got it.
	judged map[[2]uint64]judgement
	// cells counts the values that they hold.
	cells int
}

type judgement struct {
	verdict
	dense []int32
}

// looks sums up how the bytes of a word have looked.
type looks struct {
	changed, io, text, bulk uint8
	pointer, plain          bool
}

func (w *word) looks() (l looks) {
	const smallNumber = 32
	var written, texts, bulks [memdiff.WordSize]int
	var large uint8
	l.pointer = dump.IsPointer(w.initial)
	l.plain = w.initial != 0 && !l.pointer
	for _, e := range w.events {
		changed := memdiff.NonZero(e.Old ^ e.New)
		l.changed, l.io = l.changed|changed, l.io|e.IO
		if dump.IsPointer(e.New) {
			l.pointer = true
			continue
		}
		l.plain = l.plain || e.New != 0
		for i := range memdiff.WordSize {
			if value := byte(e.New >> (8 * i)); value != 0 {
				written[i], texts[i] = written[i]+1, texts[i]+int(e.Text>>i&1)
				if e.Bulk {
					bulks[i]++
				}
				if value >= smallNumber {
					large |= 1 << i
				}
			}
		}
	}
	for i, count := range written {
		if texts[i]*5 > count {
			l.text |= 1 << i
		} else if bulks[i]*2 > count {
			l.bulk |= 1 << i & large
		}
	}
	return l
}

func (v *survey) run() {
	// listed has the kinds of block that there are ever more of.
	all, listed := make([]looks, len(v.words)), map[schemas.Object]bool{}
	for i, w := range v.words {
		all[i] = w.looks()
		v.pools.note(v.sample.objects, w, all[i])
	}
	for i, w := range v.words {
		l, place := all[i], schemas.Place{Object: v.sample.objects[w.object], Offset: uint64(max(w.word, 0)) * memdiff.WordSize, Width: memdiff.WordSize}
		switch {
		case len(w.events) == 0:
			v.ignored[unrepeatable]++
		case v.pools.isSizedByData(place.Object):
			v.ignored[manyValued]++
		case w.word == memdiff.CountWord:
			place.View = schemas.ViewCount
			listed[kindOf(place.Object)] = v.consider(v.follow(place, w), w) == counting
		case l.changed&^l.io == 0:
			v.dismiss(w, buffer)
		case l.pointer && l.plain:
			v.dismiss(w, leftover)
		case l.pointer:
			v.considerPointer(place, w)
		default:
			v.takeApart(place, w, l)
		}
	}
	// What the first item of a list holds is data.
	for _, c := range v.candidates {
		if c.grade == register && c.hint < naming.Apt && listed[kindOf(c.place.Object)] {
			c.grade = incidental
		}
	}
}

// dropLeftovers gives up on pools, if there is state elsewhere. Most of a large server's changes are in them.
func (v *survey) dropLeftovers() {
	if !slices.ContainsFunc(v.candidates, func(c *candidate) bool { return c.grade != doubtful }) {
		return
	}
	kept := map[wordKey]bool{}
	v.candidates = slices.DeleteFunc(v.candidates, func(c *candidate) bool {
		kept[c.word] = kept[c.word] || c.grade == machine
		return c.grade != machine && v.pools.covers(c.place.Object, v.byKey[c.word])
	})
	for _, w := range v.words {
		if !kept[w.wordKey] && v.pools.covers(v.sample.objects[w.object], w) {
			v.dismiss(w, leftover)
		}
	}
}

// dismiss ignores a whole word, and for good once it has changed often enough.
func (v *survey) dismiss(w *word, why reason) {
	const enoughEvents = 8
	if _, known := v.sample.known.get(w.wordKey); known && len(w.events) >= enoughEvents && !v.spanned[w.wordKey] {
		v.sample.known.set(w.wordKey, why)
	} else {
		v.ignored[why]++
	}
}

// takeApart goes through a word by the byte, since it does not know its fields.
func (v *survey) takeApart(whole schemas.Place, w *word, l looks) {
	before := wordKey{w.object, w.word - 1}
	// A string that is mostly short has its end in bytes that hold text too seldom to look like it.
	continues := l.text<<1 | v.textual[before]>>(memdiff.WordSize-1)
	if v.sample.known.why(before) == text {
		continues |= 1
	}
	v.textual[w.wordKey] = l.text
	switch left := l.changed &^ l.io; {
	case l.text == 0xff && continues == 0xff:
		v.dismiss(w, text)
		return
	case left == 0xff && l.bulk|l.text&continues == 0xff:
		v.dismiss(w, scratch)
		return
	}
	skip := l.io | w.clockBytes()
	v.ignored[clock] += bits.OnesCount8(w.clockBytes()&l.changed) / 4
	for i := 0; i < memdiff.WordSize; i++ {
		bit, place := uint8(1)<<i, whole
		place.Offset, place.Width, place.View = whole.Offset+uint64(i), 1, schemas.ViewByte
		switch {
		case skip&bit != 0 || l.text&continues&bit != 0:
		case l.text&bit != 0:
			v.considerText(place, w)
		case l.changed&bit == 0:
		case l.bulk&bit != 0:
			v.ignored[scratch]++
		case w.isDescriptor(i) || v.isReopened(w, i):
			place.Width = 4
			v.considerSet(place, w)
			i += 3
		default:
			known := len(v.candidates)
			if why := v.consider(v.follow(place, w), w); why != "" || len(v.candidates) > known && v.candidates[known].grade == doubtful {
				// The bytes above it may be the rest of the same number.
				for i+1 < memdiff.WordSize && w.follows(i+1, why) {
					i, place.Width = i+1, place.Width+1
				}
				if why == manyValued {
					v.considerSet(place, w)
				}
			}
		}
	}
}

// consider returns the reason if the series is noise.
func (v *survey) consider(s *series, w *word) reason {
	if len(s.moves) == 0 {
		return ""
	}
	key := [2]uint64{s.fingerprint(), uint64(len(s.place.View)) + uint64(s.unrepeated)<<8}
	for _, value := range s.values {
		key[1] = mix(key[1] + value)
	}
	known, cached := v.judged[key]
	if !cached {
		// Each candidate has a value for every node. The more there are, the more often a further one must have moved.
		const tranche = 4 << 20
		if len(s.moves)>>(v.cells/tranche) == 0 {
			v.ignored[unneeded]++
			return ""
		}
		if known.verdict = s.judge(); known.noise == "" {
			known.dense, v.cells = s.at(), v.cells+len(s.nodes)
		}
		v.judged[key] = known
	}
	hint := v.hint(s, known.noise)
	switch {
	case hint == naming.Declared:
		known = judgement{verdict{grade: machine}, s.at()}
	case hint == naming.Discrete && (known.noise == counting || known.grade == incidental && s.isOneWay()):
		known = judgement{verdict{grade: register}, s.at()}
	case known.noise != "":
		v.ignored[known.noise]++
		return known.noise
	}
	c := &candidate{series: s, grade: known.grade, word: w.wordKey, hint: hint}
	if s.dense = known.dense; c.grade != machine && v.pools.covers(s.place.Object, w) {
		c.grade = doubtful
	} else if c.grade == register && hint == naming.Filler {
		c.grade = incidental
	}
	v.candidates = append(v.candidates, c)
	return ""
}

// hint asks the source, unless the place is plainly noise. A protocol that ends at the first wrong message shows too
// little of its state for that to be told from data, or from a copy of the reply.
func (v *survey) hint(s *series, noise reason) naming.Hint {
	const mostValues = 64
	if v.sample.Hint == nil || noise == unrepeatable || noise != "" && (s.place.View != schemas.ViewByte || len(s.values) > mostValues) {
		return naming.Silent
	}
	hint := v.sample.Hint(s.place)
	if hint == naming.Declared && s.ticks() {
		return naming.Silent
	}
	return hint
}

// considerPointer takes a choice from a table for data, unless replies depend on it.
func (v *survey) considerPointer(place schemas.Place, w *word) {
	place.View = schemas.ViewPointer
	s, known := v.follow(place, w), len(v.candidates)
	switch why := v.consider(s, w); {
	case why == manyValued:
		v.considerSet(place, w)
	case len(v.candidates) > known && v.candidates[known].grade == register && s.isSelection():
		v.candidates[known].grade = incidental
		v.considerSet(place, w)
	}
}

// considerSet keeps of some data only whether it is set. Data that has a default always is.
func (v *survey) considerSet(place schemas.Place, w *word) {
	if start := places.Bytes(&place, w.initial); start == 0 || start == places.Bytes(&place, ^uint64(0)) {
		data, known := v.follow(place, w), len(v.candidates)
		place.View = schemas.ViewSet
		if v.consider(v.follow(place, w), w); len(v.candidates) > known && data.isShared() {
			v.candidates[known].grade = max(v.candidates[known].grade, incidental)
		}
	}
}

// considerText takes a string for a state's name if it is one of a few, and does not come from the client.
func (v *survey) considerText(place schemas.Place, w *word) {
	const fewStrings = 16
	head := place
	head.View, head.Width = schemas.ViewText, memdiff.WordSize-place.Offset%memdiff.WordSize
	s := v.follow(head, w)
	copied, written, garbled := 0, 0, false
	for _, e := range w.events {
		if now := places.Text(&head, []uint64{e.New}); len(now) > 0 && !bytes.Equal(now, places.Text(&head, []uint64{e.Old})) {
			// Some bytes of a random number are printable by chance.
			garbled = garbled || slices.ContainsFunc(now, func(b byte) bool { return b > '~' || b < '\t' })
			if written++; v.wasArgument(now, e.node) {
				copied++
			}
		}
	}
	if !garbled && len(s.values) <= fewStrings && 4*copied < 3*written && s.unrepeated == 0 && !v.pools.covers(place.Object, w) {
		head.Width = min(places.MaxText, max(place.Object.Skew+place.Object.Size-place.Offset, 1))
		// What it would say beyond a word that is dismissed is not known here.
		for next, words := int32(1), int32(places.MaxText/memdiff.WordSize); next <= words; next++ {
			if v.sample.known.why(wordKey{w.object, w.word + next}) != "" {
				head.Width = min(head.Width, uint64(w.word+next)*memdiff.WordSize-place.Offset)
			}
		}
		why := v.consider(v.followText(head, w), w)
		for _, words := places.Words(&head); why == "" && words > 0; words-- {
			v.spanned[wordKey{w.object, w.word + int32(words) - 1}] = true
		}
		if why != manyValued {
			return
		}
	} else if v.ignored[text]++; !s.settles() {
		return
	}
	// Long mutants reach the far end of any string.
	known := len(v.candidates)
	if v.considerSet(place, w); len(v.candidates) > known && !v.candidates[known].isHabitual() {
		v.candidates[known].grade = max(v.candidates[known].grade, incidental)
	}
}

// wasArgument reports whether one of the last few messages has a part of some text, after its first word.
func (t *tree) wasArgument(text []byte, at int32) bool {
	const remembered, part = 8, 3
	for i := 0; i < remembered && at != 0; i, at = i+1, t.nodes[at].parent {
		data := t.messages[t.nodes[at].message].data
		data = data[bytes.IndexFunc(data, func(r rune) bool { return r <= ' ' })+1:]
		for start := range max(len(text)-part, 0) + 1 {
			if bytes.Contains(data, text[start:min(start+part, len(text))]) {
				return true
			}
		}
	}
	return false
}
