// The vector instructions that Go's assembler lacks, or takes only with a literal register name.
// Operands are register numbers, so F(n) is the same register. The destination comes last: d = a op b.
// The suffix gives the lanes: 2D is two of 64 bits, 4S four of 32, 8H eight of 16, and 16B sixteen bytes.

#define UNARY(opcode, a, d)     WORD $((opcode) | (a)<<5 | (d))
#define BINARY(opcode, a, b, d) UNARY((opcode) | (b)<<16, a, d)

#define ZERO(d)              UNARY(0x6f00e400, 0, d)
#define ONES(d)              UNARY(0x6f07e7e0, 0, d)
#define AND16B(a, b, d)      BINARY(0x4e201c00, a, b, d)
#define EOR16B(a, b, d)      BINARY(0x6e201c00, a, b, d)
#define COPY(a, d)           BINARY(0x4ea01c00, a, a, d)
#define COPY_IF(m, a, d)     BINARY(0x6ea01c00, a, m, d) // BIT
#define COPY_UNLESS(m, a, d) BINARY(0x6ee01c00, a, m, d) // BIF

// These fill d with lane i of a.
#define DUP4S(a, i, d) UNARY(0x4e040400 | (i)<<19, a, d)
#define DUP2D(a, i, d) UNARY(0x4e080400 | (i)<<20, a, d)

#define ADD2D(a, b, d)    BINARY(0x4ee08400, a, b, d)
#define SUB2D(a, b, d)    BINARY(0x6ee08400, a, b, d)
#define ADD4S(a, b, d)    BINARY(0x4ea08400, a, b, d)
#define UMAX4S(a, b, d)   BINARY(0x6ea06400, a, b, d)
#define UMAXV4S(a, d)     UNARY(0x6eb0a800, a, d)     // across the lanes
#define ADDP8H(a, b, d)   BINARY(0x4e60bc00, a, b, d) // the sums of neighbours in a, then in b
#define SMULL8H(a, b, d)  BINARY(0x0e20c000, a, b, d) // the products of the low eight bytes
#define SMULL28H(a, b, d) BINARY(0x4e20c000, a, b, d) // the products of the high eight
#define SADALP4S(a, d)    UNARY(0x4e606800, a, d)     // d += the sums of neighbours in a

#define FADD2D(a, b, d)  BINARY(0x4e60d400, a, b, d)
#define FSUB2D(a, b, d)  BINARY(0x4ee0d400, a, b, d)
#define FMUL2D(a, b, d)  BINARY(0x6e60dc00, a, b, d)
#define FMIN2D(a, b, d)  BINARY(0x4ee0f400, a, b, d)
#define FMAX2D(a, b, d)  BINARY(0x4e60f400, a, b, d)
#define FCMEQ2D(a, b, d) BINARY(0x4e60e400, a, b, d)
#define FABS2D(a, d)     UNARY(0x4ee0f800, a, d)
#define FADDP2D(a, d)    UNARY(0x7e70d800, a, d) // across the lanes
#define FMAXP2D(a, d)    UNARY(0x7e70f800, a, d) // across the lanes
#define FCVTL2D(a, d)    UNARY(0x0e617800, a, d) // from two float32
#define FCVTN2D(a, d)    UNARY(0x0e616800, a, d) // to two float32

#define FMLA4S(a, b, d)  BINARY(0x4e20cc00, a, b, d) // d += a × b
#define FMIN4S(a, b, d)  BINARY(0x4ea0f400, a, b, d)
#define FMAX4S(a, b, d)  BINARY(0x4e20f400, a, b, d)
#define FCMGT4S(a, b, d) BINARY(0x6ea0e400, a, b, d)
#define SCVTF4S(a, d)    UNARY(0x4e21d800, a, d) // from int32

// These add to each lane of d the product of that lane of a and lane i of b. SDOT takes a lane as four signed bytes.
#define BY_LANE(opcode, a, b, i, d) BINARY((opcode) | ((i)&1)<<21 | ((i)>>1)<<11, a, b, d)
#define FMLA_LANE(a, b, i, d)       BY_LANE(0x4f801000, a, b, i, d)
#define SDOT_LANE(a, b, i, d)       BY_LANE(0x4f80e000, a, b, i, d)
