package schemas

// A Comparison is two unequal values that the server compared while it worked on a message.
type Comparison struct {
	// Message is an index into the input.
	Message int
	// Left and Right are little-endian if they are integers.
	Left, Right []byte
	Integer     bool
	// Constant says that Left is in the server's code, and Search that it was looked for in Right.
	Constant, Search bool
}
