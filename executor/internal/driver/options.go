package driver

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"statewalk/executor/internal/agent"
	"statewalk/executor/internal/sandbox"
	"statewalk/runtime/contract"
	"statewalk/schemas"
)

// DefaultMemoryLimit is far above what a server with one client needs, and is reached within seconds.
const DefaultMemoryLimit = 1 << 30

// Options say how to run the server. Only Command is required.
type Options struct {
	Command []string
	// Dir is the working folder; the current one if empty.
	Dir string
	// Env adds to the environment of the server and its helpers: NAME=VALUE, or NAME to pass on one of ours.
	Env []string
	// Address has the form tcp://127.0.0.1/21, unix:///run/server.sock or stdin. If empty, it is where the server listens.
	Address string
	// Timeout is how long the server may work on one message. If 0, it is calibrated. The agent adds to it while the server grows.
	Timeout      time.Duration
	StartTimeout time.Duration
	// Reset is the fastest that behaves like a cold start, if empty.
	Reset schemas.Reset
	// Real names what is not made repeatable: random, clock, pid, sleep, addresses, stack.
	Real      []string
	NoSandbox bool
	// Unprivileged makes the server see an ordinary user in place of root.
	Unprivileged bool
	// Writable paths are private in the sandbox, Readable ones there but read-only, and Hidden ones absent.
	Writable, Readable, Hidden []string
	// Helpers are shell commands that run beside the server, and Hook one that rewrites each message.
	Helpers []string
	Hook    string
	// MemoryLimit is the resident memory, in bytes, beyond which a process counts
	// as crashed. It is DefaultMemoryLimit if 0, and none if negative.
	MemoryLimit int64
	// A leak is a crash if the server has LeakSanitizer. Leaks insists on that, and NoLeaks turns it off.
	Leaks, NoLeaks bool
	// OnExit is found out if it is empty.
	OnExit OnExit
	// Unzeroed fills new heap and stack memory with garbage in every execution.
	Unzeroed bool
	// Notify receives what the user should know.
	Notify func(string)

	// calibrated says that Reset is no choice of the user's, and reason why it is not a faster one.
	calibrated bool
	reason     string
}

// Check reports a malformed option. It looks at no file.
func (o *Options) Check() error {
	if len(o.Command) == 0 {
		return errors.New("no server command: put it after --")
	}
	if o.Reset != "" && o.Reset != schemas.ResetCold && o.Reset != schemas.ResetFork && !o.Reset.Loops() {
		return fmt.Errorf("unknown reset %q: use auto, prefix, in-place, fork or cold", o.Reset)
	}
	if why := o.unloopable(); why != "" && o.Reset.Loops() {
		return fmt.Errorf("--reset %s is not possible, since %s: use fork", o.Reset, why)
	}
	if _, err := features(o.Real); err != nil {
		return err
	}
	if o.NoSandbox && (o.Unprivileged || len(o.Writable)+len(o.Readable) > 0) {
		return errors.New("--unprivileged, --readable and --writable need the sandbox: drop --no-sandbox")
	}
	for _, entry := range o.Env {
		if entry == "" || entry[0] == '=' {
			return errors.New("--env takes NAME=VALUE or NAME, and was given no name")
		}
	}
	if o.OnExit != "" && o.OnExit != ReportExit && o.OnExit != IgnoreExit {
		return fmt.Errorf("--on-exit takes auto, report or ignore, not %q", o.OnExit)
	}
	_, err := parseAddress(o.Address)
	return err
}

// unloopable says which option rules out running inputs in place, if one does.
func (o *Options) unloopable() string {
	switch {
	case o.Hook != "":
		return "--hook has to see each reply"
	case slices.Contains(o.Real, "sleep"):
		return "--real sleep needs the kernel's time"
	}
	return ""
}

// Find reports a server that is not there.
func (o *Options) Find() error {
	_, err := o.config()
	return err
}

// Flags returns the command-line flags for the options that change how the server behaves. They have no value of Env.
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
	flags = slices.Concat(flags, pathFlags("--writable", o.Writable), pathFlags("--readable", o.Readable))
	for _, entry := range o.Env {
		name, _, _ := strings.Cut(entry, "=")
		flags = append(flags, "--env", name)
	}
	for _, helper := range o.Helpers {
		flags = append(flags, "--helper", helper)
	}
	if o.Hook != "" {
		flags = append(flags, "--hook", o.Hook)
	}
	if o.MemoryLimit < 0 {
		flags = append(flags, "--memory-limit", "none")
	} else if o.MemoryLimit > 0 {
		flags = append(flags, "--memory-limit", fmt.Sprint(o.MemoryLimit>>10, "KiB"))
	}
	if o.Leaks {
		flags = append(flags, "--leaks")
	} else if o.NoLeaks {
		flags = append(flags, "--leaks=false")
	}
	if o.OnExit != "" {
		flags = append(flags, "--on-exit", string(o.OnExit))
	}
	if o.Unzeroed {
		flags = append(flags, "--unzeroed")
	}
	return flags
}

// pathFlags gives each path in full, since the flags are used from other folders too.
func pathFlags(name string, paths []string) []string {
	var flags []string
	for _, path := range paths {
		if full, err := filepath.Abs(path); err == nil {
			path = full
		}
		flags = append(flags, name, path)
	}
	return flags
}

// Following fills what the options leave open with what calibration chose. That
// can only be one of the server's own ports, a time-out, a reset and what an exit means.
func (o Options) Following(ready *schemas.Ready) Options {
	o.Address, o.Timeout = cmp.Or(o.Address, ready.Address), cmp.Or(o.Timeout, min(max(ready.Timeout, 0), time.Hour))
	o.OnExit = cmp.Or(o.OnExit, onExitOf(ready.OneClient))
	if o.Reset == "" && (ready.Reset == schemas.ResetCold || ready.Reset.Loops() && o.unloopable() == "") {
		o.Reset, o.calibrated, o.reason = ready.Reset, true, ready.ResetReason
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
		"sleep": contract.FeatureSleep, realAddresses: 0, "stack": contract.FeatureStack,
	}
	var on uint32 = contract.FeatureRandom | contract.FeatureClock | contract.FeaturePID | contract.FeatureSleep | contract.FeatureStack
	for _, name := range switchedOff {
		bit, known := bits[name]
		if !known {
			return 0, fmt.Errorf("--real does not know %q: use random, clock, pid, sleep, addresses or stack", name)
		}
		on &^= bit
	}
	return on, nil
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
	entries, err := o.Entries()
	if err != nil {
		return agent.Config{}, err
	}
	env, leaks := o.environment(entries)
	config := agent.Config{
		Path: path, Args: o.Command, Dir: dir, Env: env, CPU: -1,
		Helpers: o.Helpers, MemoryLimit: max(cmp.Or(o.MemoryLimit, DefaultMemoryLimit), 0),
		FixedAddresses: !slices.Contains(o.Real, realAddresses), StartTimeout: o.StartTimeout,
	}
	config.Features, _ = features(o.Real)
	if leaks {
		config.Features |= contract.FeatureLeaks
	}
	if config.StartTimeout == 0 {
		config.StartTimeout = agent.DefaultStartTimeout
	}
	// nobody is who servers become in order to own nothing.
	const nobody = 65534
	if caller := os.Geteuid(); caller != nobody {
		config.Caller = uint32(caller)
	}
	if o.Unprivileged {
		config.UID, config.GID = uint32(os.Getuid()), uint32(os.Getgid())
		if config.UID == 0 {
			config.UID, config.GID = nobody, nobody
		}
	}
	if !o.NoSandbox {
		config.Features |= contract.FeatureSandbox
		config.Sandbox = &sandbox.Config{
			Dir: dir, Command: slices.Concat([]string{path}, o.Command[1:], strings.Fields(strings.Join(o.Helpers, " "))),
			Env: config.Env, Writable: o.Writable, Readable: o.Readable, Hidden: o.Hidden,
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
	_, inDir := os.Stat(filepath.Join(dir, name))
	switch {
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
