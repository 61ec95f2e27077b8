package driver

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

// Entries returns Env with a value for each name.
func (o *Options) Entries() ([]string, error) {
	entries := slices.Clone(o.Env)
	for i, name := range entries {
		if strings.Contains(name, "=") {
			continue
		}
		value, set := os.LookupEnv(name)
		if !set {
			return nil, fmt.Errorf("--env %s passes on a variable that is not set: export it, or give --env %[1]s=VALUE", name)
		}
		entries[i] += "=" + value
	}
	return entries, nil
}

// environment is all that the server and its helpers get. A server can be made to reveal it, so
// of our own variables it has only those that programs need in order to start and to behave as usual.
// leaks says whether those are to be looked for, which the sanitizers' own options can turn off too.
func (o *Options) environment(entries []string) (env []string, leaks bool) {
	values := map[string]string{}
	for _, name := range []string{"PATH", "LD_LIBRARY_PATH", "HOME", "LANG", "LC_ALL", "TZ", "ASAN_OPTIONS", "UBSAN_OPTIONS", "LSAN_OPTIONS"} {
		if value, set := os.LookupEnv(name); set {
			values[name] = value
		}
	}
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	leaks = o.Leaks || !o.NoLeaks && !leaksOff.MatchString(values["ASAN_OPTIONS"]+":"+values["LSAN_OPTIONS"])
	addSanitizerOptions(values, leaks)
	for name, value := range values {
		env = append(env, name+"="+value)
	}
	slices.Sort(env)
	return env, leaks
}

var leaksOff = regexp.MustCompile(`\bdetect_leaks=(0|false|no)\b`)

// addSanitizerOptions lets the user's own options override the defaults, but not what crash detection
// depends on: every report must end in abort, and the signal must reach the runtime.
func addSanitizerOptions(values map[string]string, leaks bool) {
	const required = "abort_on_error=1:halt_on_error=1:handle_abort=0:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:handle_sigill=0"
	// The runtime chooses when to look for leaks, and the start of the report has to fit in what is kept of the output.
	lsan := "leak_check_at_exit=0:max_leaks=8"
	if leaks {
		lsan += ":detect_leaks=1"
	}
	for _, sanitizer := range []struct{ variable, defaults, required string }{
		// Fake stacks would take objects out of their frames.
		{"ASAN_OPTIONS", "symbolize=0:allocator_may_return_null=1", required + ":detect_stack_use_after_return=0"},
		{"UBSAN_OPTIONS", "symbolize=0", required},
		{"LSAN_OPTIONS", "symbolize=0", required + ":" + lsan},
	} {
		options := []string{sanitizer.defaults, values[sanitizer.variable], sanitizer.required}
		values[sanitizer.variable] = strings.Join(slices.DeleteFunc(options, func(part string) bool { return part == "" }), ":")
	}
}
