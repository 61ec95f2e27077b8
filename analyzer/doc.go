// Package analyzer turns the snapshots of executions into sequences of state IDs. Read analyzer.go first: it takes an
// execution through all the parts, in one process. A campaign does the same over the log, in internal/campaign/stage.
//
// # From snapshots to states
//
//  1. An [Observer] reduces a trace. The state after a message comes from the snapshot where the
//     server waited, or else from the one before its reply. Pointers and the stack's canary become
//     tokens that do not depend on addresses, and blocks that libraries keep for themselves are
//     left out.
//  2. The method says what is hashed. The paper's (package paper) takes the long-lived objects, with
//     their I/O buffers zeroed. The learned one takes the words that each message changed (memdiff),
//     finds those that hold state (learn), and reads only these (places).
//  3. That is hashed with TLSH, after a pad that gives even tiny data a digest.
//  4. The nearest state within ε wins, and ties go to the lowest ID (mvp). If there is none, a state
//     is added. A [Calibrator] finds the first ε, and epsilon.go has the paper's rules for it.
//
// # Several analyzers
//
// Any number may work on one log. Each holds a [Replica], which only the log changes. An analyzer
// that needs a new state or a larger ε proposes that event by compare-and-set, waits until its
// Replica has seen the winner, and looks the digest up again. So a state ID is a function of the
// digest and of a point in one order. A sequence records that point for each ID, which lets an
// [Auditor] compute it again. A [Classifier] assigns states under another ε or method, for a replay.
//
// # What is learned, and when
//
// The first Calibration of a build is learned from the seeds and their variants, and depends on the log alone. After
// that each analyzer's [Reviser] keeps a bounded sample. If the places that it learns from that divide the sample
// differently, it opens a new inference: states are numbered afresh and the scheduler runs the corpus again, keeping
// its coverage. Such a revision is void unless it follows the current inference (see schemas.InferenceID.After).
//
// Package learn leaves out the places that differ between runs, count, echo a request or a reply, hold data or a time,
// or are buffers or an allocator's leftovers. If up to five fields remain, all are hashed. A real server has dozens of
// flags, whose combinations would be thousands of states, so of more it takes, in this order:
//
//  1. up to two with names like state, phase or logged_in;
//  2. those that best tell apart the times that one message got different replies;
//  3. those that are always set before the first of these, as a user's name is before the login;
//  4. enums and handler pointers whose values are reached by way of each other;
//  5. while there are fewer than six states, those that many other places change with.
//
// It stops at 256 states in the sample for one field, 128 for two, 64 for three and 32 for more.
// Places that follow from the chosen ones are kept as witnesses, for explanations.
package analyzer
