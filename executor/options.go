// Package executor runs inputs against a server: it owns the sandbox, the
// reset, the transport, coverage and snapshots. It assigns no state.
package executor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"statewalk/executor/internal/agent"
	"statewalk/executor/internal/sandbox"
	"statewalk/internal/contract"
	"statewalk/schemas"
)

// Main must be the first call of any program that opens a Server. The server's
// parent is a second copy of that program, and in it Main does not return.
func Main() { agent.Main() }

// Options say how to run the server. Only Command is required.
type Options struct {
	Command []string
	// Dir is the working folder; the current one if empty.
	Dir string
	// Address has the form tcp://127.0.0.1/21. If empty, it is where the server listens.
	Address string
	// Timeout is how long the server may work on one message. If 0, it is calibrated.
	Timeout      time.Duration
	StartTimeout time.Duration
	// Reset is the fastest that behaves like a cold start, if empty.
	Reset schemas.Reset
	// Real names what is not made repeatable: random, clock, pid, sleep, addresses.
	Real      []string
	NoSandbox bool
	// Unprivileged makes the server see an ordinary user in place of root.
	Unprivileged bool
	// Writable paths are private in the sandbox, and Hidden ones absent.
	Writable, Hidden []string
	// Notify receives what the user should know.
	Notify func(string)
}

// Check reports a malformed option. It looks at no file.
func (o *Options) Check() error {
	if len(o.Command) == 0 {
		return errors.New("no server command: put it after --")
	}
	if !slices.Contains([]schemas.Reset{"", schemas.ResetCold, schemas.ResetFork}, o.Reset) {
		return fmt.Errorf("unknown reset %q: use auto, fork or cold", o.Reset)
	}
	if _, err := features(o.Real); err != nil {
		return err
	}
	if o.NoSandbox && (o.Unprivileged || len(o.Writable) > 0) {
		return errors.New("--unprivileged and --writable need the sandbox: drop --no-sandbox")
	}
	_, err := parseAddress(o.Address)
	return err
}

// Find reports a server that is not there.
func (o *Options) Find() error {
	_, err := o.config()
	return err
}

// Flags returns the command-line flags for the options that change how the server behaves.
func (o *Options) Flags() []string {
	var flags []string
	if o.Timeout > 0 {
		flags = append(flags, "-t", strconv.FormatInt(o.Timeout.Milliseconds(), 10))
	}
	if o.StartTimeout > agent.DefaultStartTimeout {
		flags = append(flags, "--start-timeout", o.StartTimeout.String())
	}
	if len(o.Real) > 0 {
		flags = append(flags, "--real", strings.Join(o.Real, ","))
	}
	if o.NoSandbox {
		flags = append(flags, "--no-sandbox")
	}
	if o.Unprivileged {
		flags = append(flags, "--unprivileged")
	}
	for _, path := range o.Writable {
		flags = append(flags, "--writable", path)
	}
	return flags
}

// Following fills what the options leave open with what calibration chose. That
// can only be one of the server's own ports, a time-out and a slower reset.
func (o Options) Following(ready *schemas.Ready) Options {
	o.Address, o.Timeout = cmp.Or(o.Address, ready.Address), cmp.Or(o.Timeout, min(max(ready.Timeout, 0), time.Hour))
	if o.Reset == "" && ready.Reset == schemas.ResetCold {
		o.Reset = schemas.ResetCold
	}
	return o
}

// Resembles reports whether the server finds the same world under these options as under the given Flags.
func (o *Options) Resembles(flags []string) bool {
	untimed := func(flags []string) []string {
		for len(flags) > 1 && (flags[0] == "-t" || flags[0] == "--start-timeout") {
			flags = flags[2:]
		}
		return flags
	}
	return slices.Equal(untimed(o.Flags()), untimed(flags))
}

const realAddresses = "addresses"

func features(switchedOff []string) (uint32, error) {
	bits := map[string]uint32{
		"random": contract.FeatureRandom, "clock": contract.FeatureClock, "pid": contract.FeaturePID,
		"sleep": contract.FeatureSleep, realAddresses: 0,
	}
	var on uint32 = contract.FeatureRandom | contract.FeatureClock | contract.FeaturePID | contract.FeatureSleep
	for _, name := range switchedOff {
		bit, known := bits[name]
		if !known {
			return 0, fmt.Errorf("--real does not know %q: use random, clock, pid, sleep or addresses", name)
		}
		on &^= bit
	}
	return on, nil
}

// parseAddress takes AFLNet's form, and host:port as well. The empty string gives the zero Address.
func parseAddress(text string) (agent.Address, error) {
	if text = strings.TrimSpace(text); text == "" {
		return agent.Address{}, nil
	}
	bad := func(why string) (agent.Address, error) {
		return agent.Address{}, fmt.Errorf("bad address %q: %s; write it like tcp://127.0.0.1/2200 or udp://[::1]/53", text, why)
	}
	scheme, rest, _ := strings.Cut(strings.ToLower(text), "://")
	if scheme != "tcp" && scheme != "udp" {
		return bad("it must start with tcp:// or udp://")
	}
	at := strings.LastIndexAny(rest, "/:")
	port, err := strconv.ParseUint(rest[at+1:], 10, 16)
	if at < 0 || err != nil || port == 0 {
		return bad("it must end with a port from 1 to 65535")
	}
	host := strings.Trim(rest[:at], "[]")
	if host == "localhost" {
		host = "127.0.0.1"
	}
	ip, err := netip.ParseAddr(host)
	if ip = reachable(ip.Unmap()); err != nil || !ip.IsLoopback() {
		return bad("the host must be a loopback address, as the server runs on this machine")
	}
	return agent.Address{UDP: scheme == "udp", At: netip.AddrPortFrom(ip, uint16(port))}, nil
}

// reachable turns a wildcard into the loopback address of its family.
func reachable(ip netip.Addr) netip.Addr {
	switch {
	case !ip.IsUnspecified():
		return ip
	case ip.Is4():
		return netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return netip.IPv6Loopback()
}

func (o *Options) config() (agent.Config, error) {
	if err := o.Check(); err != nil {
		return agent.Config{}, err
	}
	dir, err := filepath.Abs(o.Dir)
	if err != nil {
		return agent.Config{}, fmt.Errorf("finding the working folder: %w", err)
	}
	path, err := findServer(o.Command[0], dir)
	if err != nil {
		return agent.Config{}, err
	}
	config := agent.Config{
		Path: path, Args: o.Command, Dir: dir, Env: environment(os.Environ()), CPU: -1,
		FixedAddresses: !slices.Contains(o.Real, realAddresses), StartTimeout: o.StartTimeout,
	}
	config.Features, _ = features(o.Real)
	if config.StartTimeout == 0 {
		config.StartTimeout = agent.DefaultStartTimeout
	}
	if o.Unprivileged {
		const nobody = 65534
		if config.UID, config.GID = uint32(os.Getuid()), uint32(os.Getgid()); config.UID == 0 {
			config.UID, config.GID = nobody, nobody
		}
	}
	if !o.NoSandbox {
		config.Features |= contract.FeatureSandbox
		config.Sandbox = &sandbox.Config{
			Dir: dir, Command: append([]string{path}, o.Command[1:]...), Env: config.Env, Writable: o.Writable, Hidden: o.Hidden,
		}
	}
	return config, nil
}

func findServer(name, dir string) (string, error) {
	path := name
	if strings.Contains(name, "/") && !filepath.IsAbs(name) {
		path = filepath.Join(dir, name)
	}
	found, err := exec.LookPath(path)
	switch _, inDir := os.Stat(filepath.Join(dir, name)); {
	case err == nil:
		return filepath.Abs(found)
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("finding the server: %s does not exist; check the path, and build it with `statewalk cc`", path)
	case !strings.Contains(name, "/") && inDir == nil:
		return "", fmt.Errorf("finding the server: %s is not in PATH; write ./%s for the one in the working folder", name, name)
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("finding the server: %s is not in PATH; give its path", name)
	}
	return "", fmt.Errorf("finding the server: %s is not an executable file; give the path of the built program", path)
}

// environment adds the sanitizers' options. The
// user's own options may override the defaults, but not what crash detection
// depends on: every report must end in abort, and the signal must reach the runtime.
func environment(env []string) []string {
	const required = "abort_on_error=1:halt_on_error=1:handle_abort=0:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:handle_sigill=0"
	for _, sanitizer := range []struct{ variable, defaults, required string }{
		// Fake stacks would take objects out of their frames.
		{"ASAN_OPTIONS=", "symbolize=0:detect_leaks=0:allocator_may_return_null=1", required + ":detect_stack_use_after_return=0"},
		{"UBSAN_OPTIONS=", "symbolize=0", required},
	} {
		own := ""
		env = slices.DeleteFunc(env, func(entry string) bool {
			value, found := strings.CutPrefix(entry, sanitizer.variable)
			if found {
				own = value + ":"
			}
			return found
		})
		env = append(env, sanitizer.variable+sanitizer.defaults+":"+own+sanitizer.required)
	}
	return env
}
