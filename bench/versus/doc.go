// Versus runs statewalk and other fuzzers on the same source, seeds, dictionary, core and time, in turn, and compares
// them. Run it from the checkout:
//
//	go run ./bench/versus -aflnet ~/aflnet -stateafl ~/stateafl -aflplusplus /usr/bin/afl-fuzz \
//		-time 5m -runs 3 bench/versus/subjects/*.toml
//
// It prints Markdown tables, and writes them to build/versus/report with report.json and two SVG plots for each
// subject. A run that fails is named at the end, and the others are still reported. -help lists the flags.
//
// It needs gcc with gcov, taskset, Linux 5.12 and user namespaces. A server that changes its user, such as ProFTPD,
// needs root. You build the peers yourself. The compiler passes of AFLNet and StateAFL need LLVM 13 or older: point
// AFL_CC and AFL_CXX at scripts that run clang 13 with -flegacy-pass-manager.
//
// Finished builds and runs are kept, so the same command goes on after an interruption, and a later one can add arms,
// subjects or runs. Nothing notices a changed fuzzer, subject or -cflags: delete builds/SUBJECT/TOOL or
// runs/TIME/SUBJECT/ARM to have it done again. A run's folder has the fuzzer's command line and output in log, and
// its files in out.
//
// # Arms
//
//	statewalk          statewalk fuzz --clickhouse off --seed RUN --time T
//	statewalk FLAG...  the same with more flags; a value cannot hold a comma, so repeat the flag
//	aflnet             AFLNet with the subject's flags
//	aflnet-tuned       AFLNet with its tuned-flags
//	stateafl           StateAFL with flags, and no address randomisation; its -u is AFLNet's build, so it needs -aflnet
//	aflplusplus        AFL++ on the subject's stdin-command
//
// An arm is left out on a subject that lacks its keys. StateAFL keeps its states in files that the server writes, so
// it cannot keep those of a session that has changed its root or its user, as ProFTPD does at login.
//
// # Subjects
//
// A subject is a TOML file, and is named after it. The folder subjects has examples. Its keys are:
//
//	build           a script, relative to the file. It is run as SCRIPT DIR with CC, CXX and CFLAGS, once for
//	                each fuzzer and once for gcov; VERSUS_BUILD says which.
//	protocol        AFLNet's -P
//	flags           ProFuzzBench's flags for the server
//	tuned-flags     the same with shorter waits
//	peer-arguments  more arguments for the server under AFLNet and StateAFL
//	clean           files and folders of the run folder to restore before each execution of those two
//	omit-seeds      seeds that no arm gets, because a peer cannot play them
//	stdin-command   a program of AFL++'s build that reads one conversation from stdin, a message on each line,
//	                and counts them as subjects/demo/stdin.c does
//
// The script leaves DIR/run/statewalk.toml, as those of the examples do. Its command, address, input, delimiter,
// dictionary and env hold for all arms. The address must be TCP or UDP on IPv4 loopback. statewalk and StateAFL get
// the seeds as replayable files. AFLNet and AFL++ get the bare messages, and AFLNet splits them by its own parser.
//
// # Method
//
// Every fuzzer and every replay has namespaces of its own, with only loopback, and is pinned to its core (sandbox.go).
// A peer or a replay sees the host's files read-only, but for its results and a copy of the run folder in memory.
// statewalk confines the server itself. No system setting is changed.
//
// Each arm gets SIGTERM at -time from the start of its process. Rates are over that time, start-up included, and what
// is found later is ignored. Executions come from status --json or fuzzer_stats. statewalk's messages come from its
// status too, and "Resumed" is the share of them that a snapshot stood in for. Those of AFLNet and StateAFL are their
// completed calls of send. The "better peer" is the arm of those two with the most branches.
//
// Branches are those taken in one gcc --coverage build, when the seeds and then the queue are played to it in order of
// discovery, each input to a fresh server over a real socket (replay.go). Crashes and hangs are not played. "Gained"
// are the branches beyond the seeds'. "Has its final coverage by" is the first checkpoint at which statewalk has as
// many as the other arm's median at the end, and so an upper bound.
//
// Ratios are those of medians, and are averaged over the subjects geometrically. The mean for gained branches has a
// 90% interval, from drawing the runs again with replacement. With fewer than five runs it is too narrow.
//
// # Limits of the replay
//
//   - Only the program itself is counted, so link the server's own libraries statically.
//   - It has the real clock and real random numbers, and waits for no timer. If the seeds depend on a session ID or a
//     cookie, fix that in the source for all arms.
//   - gcov derives some counts from others, so a server that dies within a function can put its figure off by a few.
//
// Read bench.go first.
package main
