// Package contract is the one definition of what the C runtime in a server and the agent must agree on: the
// layout of the memory that they share, and the rules of a conversation. The runtime's C header is generated
// from it (header.go), and the header's hash is the version that the handshake compares. So after any change
// here but one to a comment, servers have to be linked again.
//
// Read Shared in contract.go first for the memory, and rules.go for the conversation. A constant that C needs
// must also be listed in header.go.
//
// The server can overwrite all of the shared memory, so Go checks every count and size that it reads from it.
package contract
