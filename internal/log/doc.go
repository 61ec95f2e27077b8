// Package log has no code of its own. The packages below it keep a campaign's event log and read it:
//
//   - bus stores the events in NATS JetStream, and hands out jobs and executions as work.
//   - fold computes all that is known of a campaign from its events, and saves that as a checkpoint.
//   - status declares the metrics that a fold gives.
//   - history reads the whole log, also the executions that are left only in the archive.
//
// The log is the truth. The corpus, the state machine, the counters and the files of a campaign's folder are folds
// of it, and none of them needs an old Execution event. Delivery is at least once, so whatever applies an event
// must ignore a repeat. Jobs go through the log, and single inputs do not, so fuzzing never waits for a write to it.
package log
