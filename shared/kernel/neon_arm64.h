// The vector instructions that Go's assembler does not name. Operands are register numbers, and the destination comes last.

// SADALP adds to each 32-bit lane of d the two 16-bit lanes of a that lie in it.
#define SADALP(a, d) WORD $(0x4e606800 | (a)<<5 | (d))

// These add to each lane of d the product of that lane of a and lane i of b. SDOT takes a lane as four signed bytes.
#define BY_LANE(opcode, a, b, i, d) WORD $((opcode) | ((i)&1)<<21 | (b)<<16 | ((i)>>1)<<11 | (a)<<5 | (d))
#define FMLA_LANE(a, b, i, d)       BY_LANE(0x4f801000, a, b, i, d)
#define SDOT_LANE(a, b, i, d)       BY_LANE(0x4f80e000, a, b, i, d)
