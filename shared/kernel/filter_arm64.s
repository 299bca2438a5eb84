#include "go_asm.h"
#include "textflag.h"
#include "neon_arm64.h"

// A step takes four rows against a group. It has a line of the group in V0 to V3, two words of each row in V4 to V7,
// the rows' least scores in V8 to V11, and four vectors of sums for each row in V16 to V31.

#define LINE (4*const_GroupSize)

#define SCORES   R0
#define GROUP    R1
#define END      R2
#define CODES    R3
#define STRIDE   R4
#define HAS_DOTS R5
#define NUMBERS  R6
#define LEFT     R7
#define ROW_A    R8
#define ROW_B    R9
#define ROW_C    R10
#define ROW_D    R11

#define LOW   V12
#define HIGH  V13
#define SPLAT V14

// DOTS adds the products with the i-th word of a row to its sums. It takes register numbers.
#define DOTS(row, i, sum) \
	SDOT_LANE(0, row, i, sum); SDOT_LANE(1, row, i, sum+1); SDOT_LANE(2, row, i, sum+2); SDOT_LANE(3, row, i, sum+3)

// WIDENING does the same on a CPU without SDOT. Two products of bytes that are within ±127 fit in 16 bits.
#define WIDENING(row, i, sum) \
	VDUP row.S[i], SPLAT.S4; WIDEN(V0, sum); WIDEN(V1, sum+1); WIDEN(V2, sum+2); WIDEN(V3, sum+3)

#define WIDEN(centroids, sum) \
	VSMULL  SPLAT.B8, centroids.B8, LOW.H8;    \
	VSMULL2 SPLAT.B16, centroids.B16, HIGH.H8; \
	VADDP   HIGH.H8, LOW.H8, LOW.H8;           \
	SADALP(12, sum)

#define EVERY_WORD(loop, step, a, b, c, d) \
loop: \
	FMOVD.P 8(ROW_A), F4;                                           \
	FMOVD.P 8(ROW_B), F5;                                           \
	FMOVD.P 8(ROW_C), F6;                                           \
	FMOVD.P 8(ROW_D), F7;                                           \
	VLD1.P  64(NUMBERS), [V0.S4, V1.S4, V2.S4, V3.S4];              \
	step(a, 0, 16); step(b, 0, 20); step(c, 0, 24); step(d, 0, 28); \
	VLD1.P  64(NUMBERS), [V0.S4, V1.S4, V2.S4, V3.S4];              \
	step(a, 1, 16); step(b, 1, 20); step(c, 1, 24); step(d, 1, 28); \
	SUB     $8, LEFT;                                               \
	CBNZ    LEFT, loop

#define SCORE(sum, factors, biases, least) \
	VSCVTF sum.S4, sum.S4;             \
	VFMUL  factors.S4, sum.S4, LOW.S4; \
	VMOV   biases.B16, sum.B16;        \
	VFMLA  SPLAT.S4, LOW.S4, sum.S4;   \
	VFMIN  sum.S4, least.S4, least.S4

// By now row points at its step, V0 to V3 hold the group's factors, and V4 to V7 its biases.
#define STORE(row, least, a, b, c, d) \
	VLD1R  (row), [SPLAT.S4];                                                                           \
	SCORE(a, V0, V4, least); SCORE(b, V1, V5, least); SCORE(c, V2, V6, least); SCORE(d, V3, V7, least); \
	VST1.P [a.S4, b.S4, c.S4, d.S4], 64(SCORES)

TEXT ·scoreFourNEON(SB), NOSPLIT, $0-73
	MOVD  scores_base+8(FP), SCORES
	MOVD  groups_base+32(FP), GROUP
	MOVD  groups_len+40(FP), END
	MOVD  codes+56(FP), CODES
	MOVD  stride+64(FP), STRIDE
	MOVBU hasDots+72(FP), HAS_DOTS
	ADD   END<<2, GROUP, END
	MOVD  $0x7f800000, LEFT // +Inf
	VDUP  LEFT, V8.S4
	VDUP  LEFT, V9.S4
	VDUP  LEFT, V10.S4
	VDUP  LEFT, V11.S4

group:
	LDP    (CODES), (ROW_A, ROW_B)
	LDP    16(CODES), (ROW_C, ROW_D)
	ADD    $(LINE*const_groupStart), GROUP, NUMBERS
	VLD1   (NUMBERS), [V16.S4, V17.S4, V18.S4, V19.S4]
	VLD1   (NUMBERS), [V20.S4, V21.S4, V22.S4, V23.S4]
	VLD1   (NUMBERS), [V24.S4, V25.S4, V26.S4, V27.S4]
	VLD1.P 64(NUMBERS), [V28.S4, V29.S4, V30.S4, V31.S4]
	MOVD   STRIDE, LEFT
	CBNZ   HAS_DOTS, dots

	EVERY_WORD(widening, WIDENING, V4, V5, V6, V7)
	B store

	EVERY_WORD(dots, DOTS, 4, 5, 6, 7)

store:
	VLD1.P 64(GROUP), [V0.S4, V1.S4, V2.S4, V3.S4]
	VLD1   (GROUP), [V4.S4, V5.S4, V6.S4, V7.S4]
	STORE(ROW_A, V8, V16, V17, V18, V19)
	STORE(ROW_B, V9, V20, V21, V22, V23)
	STORE(ROW_C, V10, V24, V25, V26, V27)
	STORE(ROW_D, V11, V28, V29, V30, V31)
	ADD    $(LINE*(const_FilterRows-4)), SCORES
	MOVD   NUMBERS, GROUP
	CMP    END, GROUP
	BNE    group

	VFMINP V9.S4, V8.S4, V8.S4
	VFMINP V11.S4, V10.S4, V10.S4
	VFMINP V10.S4, V8.S4, V8.S4
	MOVD   least+0(FP), LEFT
	VST1   [V8.S4], (LEFT)
	RET

#define ADD_PRODUCTS(x, c, sum) \
	VSMULL  x.B8, c.B8, LOW.H8;   \
	VSMLAL2 x.B16, c.B16, LOW.H8; \
	SADALP(12, sum)

TEXT ·byteDotNEON(SB), NOSPLIT, $0-52
	MOVD  x_base+0(FP), ROW_A
	MOVD  c_base+24(FP), NUMBERS
	MOVD  c_len+32(FP), LEFT
	VMOVI $0, V16.B16
	VMOVI $0, V17.B16

line:
	VLD1.P 64(ROW_A), [V0.B16, V1.B16, V2.B16, V3.B16]
	VLD1.P 64(NUMBERS), [V4.B16, V5.B16, V6.B16, V7.B16]
	ADD_PRODUCTS(V0, V4, 16)
	ADD_PRODUCTS(V1, V5, 17)
	ADD_PRODUCTS(V2, V6, 16)
	ADD_PRODUCTS(V3, V7, 17)
	SUB    $64, LEFT
	CBNZ   LEFT, line

	VADD  V17.S4, V16.S4, V16.S4
	VADDV V16.S4, V16
	VMOV  V16.S[0], LEFT
	MOVW  LEFT, ret+48(FP)
	RET
