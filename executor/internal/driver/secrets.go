package driver

import (
	"slices"

	"statewalk/schemas"
)

// Masked returns the event as it may be published: the values of Options.Env
// are masked in all that came from the server. Inputs stay as they are, or they would not reproduce.
func (s *Server) Masked(event schemas.Event) schemas.Event {
	if s.secrets == nil {
		return event
	}
	switch e := event.(type) {
	case *schemas.Execution:
		masked := *e
		masked.Replies, masked.Trace = s.secrets.MaskAll(e.Replies), s.secrets.MaskTrace(e.Trace)
		return &masked
	case *schemas.Finding:
		masked := *e
		masked.Replies, masked.Sent, masked.Output = s.secrets.MaskAll(e.Replies), s.secrets.MaskAll(e.Sent), s.secrets.Mask(e.Output)
		return &masked
	}
	return event
}

// WithoutSecrets drops the comparisons from which mutation would copy a secret into inputs.
func (s *Server) WithoutSecrets(comparisons []schemas.Comparison) []schemas.Comparison {
	return slices.DeleteFunc(comparisons, func(c schemas.Comparison) bool {
		return !c.Constant && (s.secrets.In(c.Left) || s.secrets.In(c.Right))
	})
}
