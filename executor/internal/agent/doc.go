// Package agent drives a server from inside its sandbox. The agent is a second statewalk process, PID 1 of the
// sandbox, that starts the server, plays the client, and puts everything back after each execution. The executor
// reaches it only through inherited pipes, and it reaches the runtime in the server through the shared memory
// of package contract.
//
// Read protocol.go first, for what can be asked. agent.go is the executor's end, and all else runs in the agent.
//
// # One execution
//
// execution.go gets a server in its first state, by a cold start (start.go) or a fork (template.go).
// conversation.go then sends the messages, and turn.go waits for the end of the work on each, by the rules in
// runtime/contract/rules.go. Nothing sleeps: quiescence.go knows when all of the server's threads are blocked,
// and only then does the next message go, whether or not there was a reply. outcome.go reports a crash, a hang,
// a leak or an exit.
//
// In a stepwise conversation the agent hands each reply to the executor, and gets the next message from it.
// The hook, `seeds record` and `run --gdb` work that way.
//
// # In place
//
// loopstart.go turns a fork into a loop, which plays inputs to itself by the same rules (runtime/src/inplace).
// The executor sends the inputs in batches (batch.go). The loop wakes the agent only to have files restored, and
// at the end of a batch (loop.go). Only executions that show something new, or do not finish, come back.
package agent
