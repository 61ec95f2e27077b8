package driver

import (
	"slices"

	"statewalk/executor/internal/symbols"
	"statewalk/internal/bug"
	"statewalk/runtime/contract"
)

// BlindTo returns why the server, as it is built and run now, cannot show a bug that the named sanitizer
// reported. It returns "" if it can, and for a bug that needed no sanitizer.
func (s *Server) BlindTo(sanitizer string) (why string) {
	switch {
	case sanitizer == bug.SanitizerLeak && s.config.Features&contract.FeatureLeaks == 0:
		return "--leaks=false or detect_leaks=0 turns off the check that saw it"
	case sanitizer != "" && !s.builtWith(sanitizer):
		return "build with -fsanitize=" + sanitizer + ", which saw it"
	}
	return ""
}

// builtWith takes a build with only some of UBSan's checks for one that has them all.
func (s *Server) builtWith(sanitizer string) bool {
	if sanitizer == bug.SanitizerLeak {
		return s.leaks
	}
	prefix := map[string]string{bug.SanitizerAddress: "__asan_version_mismatch_check", bug.SanitizerUndefined: "__ubsan_handle_"}[sanitizer]
	return slices.ContainsFunc(s.files, func(path string) bool {
		module, err := symbols.Open(path)
		if err != nil {
			return false
		}
		defer module.Close()
		return module.Calls(prefix)
	})
}
