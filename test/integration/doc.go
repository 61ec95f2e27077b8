// Package integration holds tests that need the compiler wrapper, the executor
// and the analyzer together, on real servers of many kinds.
package integration
