	.data
	.globl answer
answer:
	.long 42
	.section .note.GNU-stack,"",%progbits
