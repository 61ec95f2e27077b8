package contract

// Capacities of Compared.
const (
	MaxComparisons = 1 << 14
	MaxOperand     = 32
)

// Bits of Comparison.Traits.
const (
	// ComparedInteger has operands in the machine's byte order.
	ComparedInteger = 1 << iota
	// ComparedConstant says that Left is in the code.
	ComparedConstant
	// ComparedSearch says that Left was looked for in Right.
	ComparedSearch
)

// Compared lists the unequal pairs of values that the server compared during one message, each once.
type Compared struct {
	Count uint32
	// Seen is a hash table of the pairs, and Turns counts them by the code that compared.
	Seen  [4 * MaxComparisons]uint16
	Turns [MaxComparisons]uint8
	List  [MaxComparisons]Comparison
}

// A Comparison has the first bytes of both operands.
type Comparison struct {
	Traits    uint8
	LeftSize  uint8
	RightSize uint8
	Left      [MaxOperand]uint8
	Right     [MaxOperand]uint8
}

func comparedConstants() []constant {
	return []constant{
		{"MAX_COMPARISONS", MaxComparisons}, {"MAX_OPERAND", MaxOperand},
		{"COMPARED_INTEGER", ComparedInteger}, {"COMPARED_CONSTANT", ComparedConstant}, {"COMPARED_SEARCH", ComparedSearch},
	}
}
