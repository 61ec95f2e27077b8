package executor

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"statewalk/mutator"
	compiler "statewalk/runtime"
	"statewalk/runtime/contract"
	"statewalk/schemas"
)

func TestMain(m *testing.M) {
	Main()
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// warmFilter returns a function that runs so many more of a job's inputs, in a loop that has seen all that they show.
func warmFilter(t *testing.T, transport string) (run func(inputs int)) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "echo")
	command, err := compiler.Command(compiler.C, []string{"-O2", "-o", path, "testdata/echo.c"}, os.Stderr)
	check(t, err)
	check(t, exec.Command(command[0], command[1:]...).Run())
	server, err := Open(t.Context(), Options{Command: []string{path, transport}, Dir: t.TempDir(), Timeout: time.Minute, Reset: schemas.ResetPrefix})
	check(t, err)
	t.Cleanup(server.Close)
	j := &job{Executor: New(server, nil), Job: &schemas.Job{
		ID: 1, Task: schemas.TaskStacked, Parent: schemas.Input{[]byte("USER a\r\n"), []byte("PASS b\r\n"), []byte("LIST /\r\n")},
		Position: 1, RandomSeed: 1, Time: time.Hour,
	}}
	j.mutants = mutator.New(j.Job, [][]byte{[]byte("QUIT")})
	f := newFilter(j)
	run = func(inputs int) {
		j.Count = inputs
		j.done.Steps, j.done.InPlace, f.candidates = 0, 0, nil
		if _, err := f.run(time.Now().Add(time.Hour)); err != nil || j.done.InPlace < inputs*9/10 {
			t.Errorf("%d of %d inputs ran in place: %v", j.done.InPlace, inputs, err)
		}
	}
	run(manyInputs)
	return run
}

const manyInputs = 8 * contract.MaxBatchInputs

func TestTheHotLoopAllocatesAndCallsTheKernelForBatchesOnly(t *testing.T) {
	// glibc makes a few calls of its own at the end of a thread.
	for transport, own := range map[string]int{"udp": 0, "tcp": 3} {
		t.Run(transport, func(t *testing.T) {
			run := warmFilter(t, transport)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			run(manyInputs)
			runtime.ReadMemStats(&after)
			if count, size := after.Mallocs-before.Mallocs, after.TotalAlloc-before.TotalAlloc; count > manyInputs/32 || size > 4*manyInputs {
				t.Errorf("%d inputs take %d allocations of %d bytes", manyInputs, count, size)
			}
			// Each batch is handed over by a futex, and pages that are seldom written to fault.
			calls := systemCalls(t, busiestThread(t, strconv.Itoa(os.Getpid())), func() { run(manyInputs) })
			if calls < manyInputs/contract.MaxBatchInputs || calls > own*manyInputs+manyInputs/2 {
				t.Errorf("%d inputs take %d system calls", manyInputs, calls)
			}
		})
	}
}

// busiestThread returns the thread that has run longest, of the last in a line of only children.
func busiestThread(t *testing.T, pid string) (tid int) {
	t.Helper()
	threads, err := filepath.Glob(filepath.Join("/proc", pid, "task", "*"))
	check(t, err)
	longest := 0
	for _, thread := range threads {
		children, _ := os.ReadFile(filepath.Join(thread, "children"))
		if child, _, found := strings.Cut(string(children), " "); found {
			return busiestThread(t, child)
		}
		times, _ := os.ReadFile(filepath.Join(thread, "schedstat"))
		first, _, _ := strings.Cut(string(times), " ")
		if ran, _ := strconv.Atoi(first); ran > longest {
			longest = ran
			tid, err = strconv.Atoi(filepath.Base(thread))
			check(t, err)
		}
	}
	return tid
}

// systemCalls counts those that a thread makes during some work, and then ends its process.
func systemCalls(t *testing.T, tid int, work func()) int {
	t.Helper()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var status unix.WaitStatus
	check(t, unix.PtraceSeize(tid))
	check(t, unix.PtraceInterrupt(tid))
	_, err := unix.Wait4(tid, &status, unix.WALL, nil)
	check(t, err)
	check(t, unix.PtraceSetOptions(tid, unix.PTRACE_O_TRACESYSGOOD))
	var worker sync.WaitGroup
	defer worker.Wait()
	worker.Go(func() {
		work()
		_ = unix.Kill(tid, unix.SIGKILL)
	})
	const atCall = unix.SIGTRAP | 0x80
	for stops, signal := 0, syscall.Signal(0); ; {
		_ = unix.PtraceSyscall(tid, int(signal))
		_, err := unix.Wait4(tid, &status, unix.WALL, nil)
		check(t, err)
		if !status.Stopped() {
			return stops / 2
		}
		signal = status.StopSignal()
		if signal == atCall {
			stops, signal = stops+1, 0
		}
	}
}
