// Package capture reads what the runtime leaves in shared memory, and gives it meaning with the symbols of the
// server's modules. A [Library] (modules.go) holds those, and everything else starts from it.
//
// A [Recorder] turns an execution's snapshots into a trace; read recorder.go first. The runtime keeps an image of the
// server's memory for each moment, and lists its dumps: heap blocks, segments of globals, frames and thread-locals.
// cut.go divides each dump into objects. follow.go tracks these from one snapshot to the next as the trace's regions,
// and mirror.go finds the bytes that have changed, so that a snapshot is stored as patches to the one before.
//
// stack.go and report.go name the frames of crashes, exits and sanitizers' reports. places.go and watches.go go the
// other way, and find addresses for the runtime.
//
// The server can overwrite the shared memory, so every count, size and offset from there is checked.
package capture
