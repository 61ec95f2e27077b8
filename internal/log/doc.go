// Package log has no code of its own. The packages below it keep a campaign's event log and read it:
//
//   - bus stores the events in NATS JetStream, and hands out jobs and executions as work.
//   - fold computes all that is known of a campaign from its events, and saves that as a checkpoint.
//   - status declares the metrics that a fold gives.
//   - history reads the whole log, also the executions that are left only in the archive.
//
// The log is the truth. The corpus, the state machine, the counters and the files of a campaign's folder are folds
// of it, and none of them needs an old Execution event. Delivery is at least once, so whatever applies an event
// must ignore a repeat. No execution waits for the log, since a job holds many of them.
//
// # Adding an event
//
// Declare it in package schemas, whose doc says how. The bus then stores and reads it, and history archives it,
// with no change here. What else it touches depends on who needs it:
//
//   - To publish it, call bus.Log.Publish from a loop in internal/campaign/stage. What an executor emits is
//     published already. The events that begin a session are made in internal/campaign/opening.go.
//   - A reader gets only the kinds that it asks for. For the scheduler, an executor or an analyzer to get the event,
//     add it to the Kinds function of that stage's package, which its loop in internal/campaign/stage passes on.
//   - If an executor or an analyzer that joins later needs it, list it in fold.CompactedKinds, and say in
//     fold.Compacted.Apply which of these events are kept. Those stages never see any other from before they joined.
//   - To count it, list it in fold.Kinds, and handle it in fold.Campaign.Apply with a field of fold.Counts. To show
//     that, add a field to status.Status and fill it in fold.Campaign.Status: the table, the JSON and Prometheus follow.
//   - After a change to either fold, raise version in fold/checkpoint.go, so that old checkpoints are made again.
//   - If it changes a file of the campaign's folder, report it in fold.Novelty, and write the file in
//     folder.Projection. If it changes what a state means, read it in explain.InferenceOf.
//   - If the next session depends on it, read it in internal/campaign/resume.go.
//
// Three kinds of event need more. One that state IDs depend on must be schemas.Kind.Ordered, and be written with
// bus.Log.PublishAfter. One that counts only in the session that it was meant for belongs in schemas.Outdated. One
// that is work for a pool of services needs a queue: see queueKinds in bus/queue.go.
package log
