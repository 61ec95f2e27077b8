// Package folder owns a campaign's folder: its lock, and its files. Start with folder.go, which names them.
//
// Only log/, env, clickhouse/ and replays/ hold anything that cannot be made again. The other files are projections of
// the log: a Projection keeps them in step with a fold, and brings back any that were deleted. Those are the corpus,
// ipsm.dot (graph.go), status.json, AFL's statistics, and the files of each finding (findings.go, report.go and
// reproduce.go). Export writes the same files for a campaign on a cluster.
//
// # Who may do what
//
// A session Claims the folder, with an exclusive flock that the kernel releases when the process dies (lock.go).
// Every other command Opens it as a Reader, which needs no right to write and no room there (reader.go). It reads a
// running campaign through that process. An ended one it locks against sessions, and reads through a working copy,
// because JetStream and ClickHouse write as they open their files. A killed campaign's log has no current index, so
// each such read goes through all of it, until a session has ended well.
//
// If the folder is the user's own, can be written and has room, a reader uses the private archive where it is, so that
// what it adds stays, and writes the findings that a killed session missed.
//
// # Running a campaign's server again
//
// Relocate gives a logged session with the paths that it has today, if the project was moved (relocate.go).
// OpenServer starts any server so that it cannot see the campaigns nearby (server.go).
package folder
