package schemas

// Kinds lists every kind of event.
func Kinds() []Kind {
	return []Kind{
		KindCampaign, KindReady, KindSymbols, KindJob, KindJobDone, KindExecution, KindFinding,
		KindCalibration, KindStateAdded, KindEpsilonChanged, KindStateSequence,
		KindSampling, KindEvicted, KindSetAside, KindPaths, KindReplay,
	}
}

// Ordered reports whether later state IDs depend on events of this kind. Such
// events share a subject, so that one compare-and-set puts them in one order.
func (k Kind) Ordered() bool {
	return k == KindCalibration || k == KindStateAdded || k == KindEpsilonChanged
}

// Subject is where a campaign's events of one kind are published:
// statewalk.<campaign>.<kind>, or statewalk.<campaign>.inference for the ordered kinds.
func Subject(campaign string, kind Kind) string {
	if kind.Ordered() {
		kind = "inference"
	}
	return "statewalk." + campaign + "." + string(kind)
}

// ChunkSuffix ends every ChunkSubject.
const ChunkSuffix = ".chunk"

// ChunkSubject holds the leading parts of events too large for one message.
func ChunkSubject(campaign string, kind Kind) string { return Subject(campaign, kind) + ChunkSuffix }

// BulkSubject holds the bodies of a campaign's Execution events, in a stream that can be cut short.
func BulkSubject(campaign string) string { return "statewalk-bulk." + campaign }

// AllSubjects matches every other subject of a campaign.
func AllSubjects(campaign string) string { return Subject(campaign, ">") }
