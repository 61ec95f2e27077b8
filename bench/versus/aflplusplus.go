package main

import (
	"bytes"
	"context"
	"debug/elf"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"statewalk/bench/internal/rig"
	"statewalk/schemas"
)

const (
	// separator stands between the messages of AFL++'s inputs. It is short, so that few mutations break it.
	separator = "\x1e~|\x1f"

	// Below leastSeedShare or leastStability, the arm is too weak to be compared with.
	leastSeedShare = 0.95
	leastStability = 0.8
)

// fitness says how well a server works under AFL++.
type fitness struct {
	// SeedShare is the share of the seeds' branches that they reach without a socket.
	SeedShare float64 `json:"seed_share,omitempty"`
	Stability float64 `json:"stability,omitempty"`
}

// checkLibdesock looks at the library now, since the loader only warns of one that it cannot preload.
func checkLibdesock(path string) error {
	library, err := elf.Open(path)
	if err != nil {
		return fmt.Errorf("-libdesock %s is not a shared library: %w", path, err)
	}
	defer library.Close()
	symbols, _ := library.DynamicSymbols()
	if !slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == "bind" && s.Section != elf.SHN_UNDEF }) {
		return fmt.Errorf("-libdesock %s does not define bind; name a libdesock.so that was built for servers", path)
	}
	return nil
}

func joinMessages(input schemas.Input) ([]byte, error) {
	data := bytes.Join(input, []byte(separator))
	if bytes.Count(data, []byte(separator)) >= max(1, len(input)) {
		return nil, fmt.Errorf("a seed holds %q, which separates AFL++'s messages; name it in omit-seeds", separator)
	}
	return data, nil
}

// splitMessages reads an input as the harness does.
func splitMessages(data []byte) schemas.Input {
	return slices.DeleteFunc(bytes.Split(data, []byte(separator)), func(message []byte) bool { return len(message) == 0 })
}

// harnessEnv is the environment of a server under the harness. The libraries are in the variable named preload.
func (b *bench) harnessEnv(srv server, preload string) []string {
	network, address, err := parseAddress(srv.Address)
	rig.Check(err)
	return []string{
		preload + "=" + b.tools("harness.so") + ":" + b.libdesock,
		"VERSUS_NETWORK=" + network, "VERSUS_PORT=" + strconv.Itoa(int(address.Port())), "VERSUS_SEPARATOR=" + separator,
	}
}

// completeAFLPlusPlus adds to a peer's job what only AFL++ takes.
func (b *bench) completeAFLPlusPlus(j job, r run, srv server) {
	var token strings.Builder
	for _, c := range []byte(separator) {
		fmt.Fprintf(&token, `\x%02x`, c)
	}
	rig.Check(os.WriteFile(r.path("separator.dict"), []byte(`"`+token.String()+"\"\n"), 0o644))

	fuzzer := j.Fuzz
	fuzzer.Env = append(fuzzer.Env, "AFL_TMPDIR=/dev/shm", "AFL_FAST_CAL=1")
	fuzzer.Env = append(fuzzer.Env, b.harnessEnv(srv, "AFL_PRELOAD")...)
	if len(r.subject.Clean) > 0 {
		fuzzer.Env = append(fuzzer.Env,
			"AFL_CUSTOM_MUTATOR_LIBRARY="+b.tools("restore.so"), "VERSUS_PRISTINE="+pristine, "VERSUS_CLEAN="+strings.Join(r.subject.Clean, "\n"))
	}
	// There is no -s: with a fixed seed, AFL++ stops timing its inputs, and so stops favouring the fast ones.
	fuzzer.Command = append(fuzzer.Command, "-x", r.path("separator.dict"), "-c", b.secondProgram(j, r, cmplog), "--")
	fuzzer.Command = append(fuzzer.Command, srv.Command...)
}

// checkSeeds fails unless the seeds reach about as much under the harness as over a socket.
func (b *bench) checkSeeds(ctx context.Context, r run) float64 {
	j := b.gcovJob(r, "seed-check")
	j.Replay.Harness = b.harnessEnv(j.Replay.Server, "LD_PRELOAD")
	share := sandboxed[float64](ctx, r.core, j)
	if share < leastSeedShare {
		rig.Failf("with libdesock the seeds reach only %s of the branches that they reach over a socket, and %s are needed; the server's output is in %s",
			percent(share), percent(leastSeedShare), j.Replay.harnessLog())
	}
	return share
}

// checkStability fails if too many edges vary between executions of one input.
func checkStability(stats string) (float64, error) {
	value, _ := statistic(stats, "stability")
	percentage, err := strconv.ParseFloat(strings.TrimSuffix(value, "%"), 64)
	if err != nil {
		return 0, fmt.Errorf("fuzzer_stats has no stability: %w", err)
	}
	if percentage < 100*leastStability {
		return 0, fmt.Errorf("AFL++'s stability is only %s, and %s is needed; name the files that the server changes in clean", value, percent(leastStability))
	}
	return percentage / 100, nil
}
