package e2e

import "testing"

func TestACrashOpensInGDB(t *testing.T) {
	t.Parallel()
	r := newServerRig(t).unchecked()
	r.writeInput("crash", "login\n", "crash now\n")
	stdout, stderr := r.shell(exitFinding, `printf 'print 6 * 7\nrun\n' | statewalk run --gdb-command 'echo before it runs\n' crash -- ./server`)
	r.contains(stdout, "before it runs", "Program received signal SIG", "server.c:", "= 42")
	r.contains(stderr, "quit gdb and repeat the command")
	_, stderr = r.statewalk("run --gdb seeds -- ./server").wait(exitFailure)
	r.contains(stderr, "--gdb takes one input, and there are 2")
}
