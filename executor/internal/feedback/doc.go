// Package feedback decides what is new, and what is worth more time. It takes plain values, such as the coverage of an
// execution, a finding or a time that was spent, and returns decisions. It runs nothing, and reads no clock.
//
//   - [Coverage] knows the edges and hit counts that have been published. Read it first.
//   - [Bugs] knows the findings, so that another input that runs into one is only counted.
//   - [Selector] picks the inputs that are forked for snapshots, among those that showed something in place.
//   - [Sampler] picks the inputs that get snapshots without having shown anything.
//   - [Checks] rations the runs that look for leaks and uninitialised reads.
//
// The zero value of each but Bugs is ready to use.
package feedback
