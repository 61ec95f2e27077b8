// Package driver starts a server and runs inputs against it. It alone talks to the agent, which is the server's parent
// in the sandbox. It reports what an input did, and leaves it to its callers whether that is new or a bug.
//
// [Open] takes [Options] and returns a [Server]. [Server.Calibrate] takes the seeds, and settles what the options leave
// open. [Server.Execute] takes an [Order] and returns a [Result]; a [Loop] takes batches of inputs, runs them in place,
// and returns the few that stand out. A crash or hang of the server is a value. An error is a fault of ours or the end
// of the context, and the next call starts a new agent.
//
// Read server.go and execute.go first. reset.go says how the reset is chosen, for the campaign and for each parent,
// and review.go what follows if a mutant differs in place.
package driver
