package check

import (
	"encoding/binary"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
)

// A filter answers EPERM to the named system calls, or with allow to all others.
type filter struct {
	allow bool
	names []string
	// when narrows the refusal to calls with certain arguments.
	when []seccomp.NameWithConditions
}

func known(name string) bool {
	_, ok := must(arch.GetInfo("")).SyscallNames[name]
	return ok
}

func (f *filter) compile(t *testing.T) string {
	t.Helper()
	listed, others := seccomp.ActionErrno, seccomp.ActionAllow
	if f.allow {
		listed, others = others, listed
	}
	// Lists also name the calls of other architectures.
	names := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(f.names))), func(name string) bool { return !known(name) })
	policy := seccomp.Policy{DefaultAction: others, Syscalls: []seccomp.SyscallGroup{{Names: names, NamesWithCondtions: f.when, Action: listed}}}
	return string(must(binary.Append(nil, binary.NativeEndian, must(bpf.Assemble(must(policy.Assemble()))))))
}

// readProfile understands a container's seccomp profile, if that only lists what it refuses.
func readProfile(t *testing.T, path string) *filter {
	t.Helper()
	var profile struct {
		DefaultAction string
		Syscalls      []struct {
			Comment, Action string
			Names           []string
		}
	}
	decoder := json.NewDecoder(strings.NewReader(read(path)))
	decoder.DisallowUnknownFields()
	check(t, decoder.Decode(&profile))
	f := new(filter)
	for _, rule := range profile.Syscalls {
		if profile.DefaultAction != "SCMP_ACT_ALLOW" || rule.Action != "SCMP_ACT_ERRNO" {
			t.Fatalf("%s is not a list of refusals", path)
		}
		for _, name := range rule.Names {
			if _, ok := arch.X86_64.SyscallNames[name]; !ok {
				t.Errorf("%s: no system call is named %s", path, name)
			}
		}
		f.names = append(f.names, rule.Names...)
	}
	return f
}
