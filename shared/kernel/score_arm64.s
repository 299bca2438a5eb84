#include "go_asm.h"
#include "textflag.h"
#include "neon_arm64.h"

// A step takes a strip of eight lanes against a group of eight centroids, and keeps the 64 sums in V16 to V31.

#define LINE (4*const_PanelRows) // the bytes in a line of the panel or of the scores

#define SCORES  R0
#define END     R1
#define PANEL   R2
#define GROUP   R3
#define WORDS   R4
#define FACTORS R5
#define PRODUCT R6
#define STRIP   R7 // its offset in a line
#define XS      R8
#define CS      R9
#define LEFT    R10
#define OUT     R11

#define X0 0 // the strip's first four lanes
#define X1 1
#define C0 2 // the group's first four centroids
#define C1 3
#define T0 4
#define T1 5

#define X_PAIR (F0, F1)
#define C_PAIR (F2, F3)
#define T_PAIR (F4, F5)

// EACH applies a step to every centroid: lane i of c is the centroid's, and sum0 and sum1 are its sums.
#define EACH(step) \
	step(C0, 0, 16, 17); step(C0, 1, 18, 19); step(C0, 2, 20, 21); step(C0, 3, 22, 23); \
	step(C1, 0, 24, 25); step(C1, 1, 26, 27); step(C1, 2, 28, 29); step(C1, 3, 30, 31)

#define START(c, i, sum0, sum1)    DUP4S(c, i, sum0); DUP4S(c, i, sum1)
#define FLOATS(c, i, sum0, sum1)   FMLA_LANE(X0, c, i, sum0); FMLA_LANE(X1, c, i, sum1)
#define DOTS(c, i, sum0, sum1)     SDOT_LANE(X0, c, i, sum0); SDOT_LANE(X1, c, i, sum1)
#define WIDENING(c, i, sum0, sum1) SLOW_SDOT_LANE(X0, c, i, sum0); SLOW_SDOT_LANE(X1, c, i, sum1)
#define TO_FLOAT(c, i, sum0, sum1) SCVTF4S(sum0, sum0); SCVTF4S(sum1, sum1)

// Two products of bytes that are within ±127 fit in 16 bits.
#define SLOW_SDOT_LANE(x, c, i, sum) \
	DUP4S(c, i, T1);     \
	SMULL8H(x, T1, T0);  \
	SMULL28H(x, T1, T1); \
	ADDP8H(T0, T1, T0);  \
	SADALP4S(T0, sum)

// Here c holds biases, and X0 and X1 the factors.
#define STORE(c, i, sum0, sum1) \
	START(c, i, T0, T1);  \
	FMLA4S(sum0, X0, T0); \
	FMLA4S(sum1, X1, T1); \
	FSTPQ.P T_PAIR, LINE(OUT)

#define EVERY_WORD(loop, step) \
loop:                         \
	FLDPQ.P LINE(XS), X_PAIR; \
	FLDPQ.P 32(CS), C_PAIR;   \
	EACH(step);               \
	SUB     $1, LEFT;         \
	CBNZ    LEFT, loop

TEXT ·scoreNEON(SB), NOSPLIT, $0-96
	MOVD scores_base+0(FP), SCORES
	MOVD scores_len+8(FP), END
	MOVD panel_base+24(FP), PANEL
	MOVD tile_base+48(FP), GROUP
	MOVD words+72(FP), WORDS
	MOVD factors+80(FP), FACTORS
	MOVD by+88(FP), PRODUCT
	ADD  END<<2, SCORES, END

group:
	MOVD $0, STRIP

strip:
	FLDPQ (32*const_lineStart)(GROUP), C_PAIR // zeros in a tile of floats
	EACH(START)
	ADD   STRIP, PANEL, XS
	ADD   $(32*const_headLines), GROUP, CS
	MOVD  WORDS, LEFT
	CMP   $const_byDots, PRODUCT
	BEQ   dots
	CMP   $const_byWidening, PRODUCT
	BEQ   widening

	EVERY_WORD(floats, FLOATS)
	B store

	EVERY_WORD(widening, WIDENING)
	B convert

	EVERY_WORD(dots, DOTS)

convert:
	EACH(TO_FLOAT)

store:
	ADD   STRIP, FACTORS, XS
	FLDPQ (XS), X_PAIR
	FLDPQ (32*const_lineBias)(GROUP), C_PAIR
	ADD   STRIP, SCORES, OUT
	EACH(STORE)
	ADD   $32, STRIP
	CMP   $LINE, STRIP
	BNE   strip

	MOVD CS, GROUP
	ADD  $(LINE*const_TileGroup), SCORES
	CMP  END, SCORES
	BNE  group
	RET

#define ADD_SQUARES(sum0, sum1) \
	FLDPQ.P 32(PANEL), X_PAIR; \
	FMLA4S(X0, X0, sum0);      \
	FMLA4S(X1, X1, sum1)

TEXT ·addNormsNEON(SB), NOSPLIT, $0-40
	MOVD norms+0(FP), OUT
	MOVD panel_base+8(FP), PANEL
	MOVD words+32(FP), LEFT
	MOVD OUT, XS
	VLD1.P 64(XS), [V16.S4, V17.S4, V18.S4, V19.S4]
	VLD1   (XS), [V20.S4, V21.S4, V22.S4, V23.S4]

word:
	ADD_SQUARES(16, 17)
	ADD_SQUARES(18, 19)
	ADD_SQUARES(20, 21)
	ADD_SQUARES(22, 23)
	SUB  $1, LEFT
	CBNZ LEFT, word

	VST1 [V16.S4, V17.S4, V18.S4, V19.S4], (OUT)
	VST1 [V20.S4, V21.S4, V22.S4, V23.S4], (XS)
	RET
