// Bench measures statewalk through its whole pipeline, on the demo server and on any examples that are named.
// Run it from the checkout, after scripts/test has got ClickHouse:
//
//	go run ./bench [-time 60s] [RUN_FOLDER...]
//	go run ./bench -bug [-time 60s]
//	go run ./bench -puzzles [-time 60s]
//	go run ./bench -archiving [-time 60s] [RUN_FOLDER...]
//	go run ./bench -replay [-time 60s]
//	go run ./bench -workers [-time 10s] [RUN_FOLDER...]
//	go run ./bench -scaling [-time 20s] [RUN_FOLDER...]
//	go run ./bench -states [-time 5s] [-v] [-keep DIR] [SERVER...]
//
// A RUN_FOLDER is what an example's build.sh lays out, such as build/dnsmasq/run. Figures go to stdout, and progress
// to stderr. With no flag it measures rates, stability, memory and disk. Each benchmark has a file of its name
// (throughput.go for that one), where the comment on its function gives the method; -help sums them up. Read main.go first.
//
// The subfolders versus, partition and soak are commands of their own. All four stand on internal/rig.
package main
