// Package mutator expands a job into inputs. With package schemas, it is the Go API that statewalk
// keeps stable. It is pure: a job, a dictionary and a step give the same input on every machine.
//
// Start with [New] and [Mutator.Input]. The job's task chooses one of three ways to mutate:
//
//   - A stacked job applies a few random operators to the messages from Job.Position on. The table
//     in operators.go lists them all.
//   - A deterministic job walks through every small change of one message (walk.go). Together these
//     two have the 21 rows of the StateAFL paper's Table 1, and a few more.
//   - A comparing job takes the values that the server compared, and where one side is in the
//     message, tries the other in its place (compare.go). Strings are found in either case, and
//     integers in either byte order or as decimal or hexadecimal text. A value that the server
//     hashes or decodes first is not found.
//
// With Job.Framed, the job's messages are searched for what a parser is likely to check first: a
// common delimiter, and binary fields that hold the message's length (framing.go). Seven in eight
// stacked inputs keep those right. A length that is written as text is not mended.
//
// # Adding a mutation
//
//  1. Write a func(*draft) bool in bytes.go, messages.go or text.go. It draws its choices from the
//     draft, and makes its change with setBytes or setMessages, which keep the limits and the
//     framing. It must not allocate: draft.take gives it memory.
//  2. Give it a row in the table in operators.go. Events, statistics and SQL take its name from there.
//  3. Give it a case with scripted draws in TestStackedOperators, or in TestTextOperators if it is
//     only for framed jobs.
//
// A new row changes which inputs a job stands for, and TestInputsAreStable says so unless the row is
// only for framed jobs. To leave stored jobs as they are, keep the row to jobs that ask for it in a
// field of their own, as Job.Framed does.
package mutator
