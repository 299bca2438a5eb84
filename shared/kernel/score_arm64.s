#include "go_asm.h"
#include "textflag.h"
#include "neon_arm64.h"

// A step takes a strip of eight lanes against a group of eight centroids. It has the strip in V0 and V1, the group in
// V2 and V3, and the 64 sums in V16 to V31.

#define LINE (4*const_PanelRows) // the bytes in a line of the panel or of the scores

#define SCORES R0
#define END    R1
#define PANEL  R2
#define GROUP  R3
#define WORDS  R4
#define STRIP  R5 // its offset in a line
#define XS     R6
#define CS     R7
#define LEFT   R8
#define OUT    R9

#define MINUS_TWO V6

// EACH applies a step to every centroid: lane i of c is the centroid's, and sum0 and sum1 are its sums.
#define EACH(step) \
	step(V2, 0, V16, V17); step(V2, 1, V18, V19); step(V2, 2, V20, V21); step(V2, 3, V22, V23); \
	step(V3, 0, V24, V25); step(V3, 1, V26, V27); step(V3, 2, V28, V29); step(V3, 3, V30, V31)

#define START(c, i, sum0, sum1) VMOVI $0, sum0.B16; VMOVI $0, sum1.B16

// Here c holds biases.
#define STORE(c, i, sum0, sum1) \
	VDUP    c.S[i], V4.S4;                \
	VDUP    c.S[i], V5.S4;                \
	VFMLA   MINUS_TWO.S4, sum0.S4, V4.S4; \
	VFMLA   MINUS_TWO.S4, sum1.S4, V5.S4; \
	FSTPQ.P (F4, F5), LINE(OUT)

// These take register numbers.
#define MULTIPLY(c, i, sum)   FMLA_LANE(0, c, i, sum); FMLA_LANE(1, c, i, sum+1)
#define MULTIPLY_FOUR(c, sum) MULTIPLY(c, 0, sum); MULTIPLY(c, 1, sum+2); MULTIPLY(c, 2, sum+4); MULTIPLY(c, 3, sum+6)

TEXT ·scoreNEON(SB), NOSPLIT, $0-80
	MOVD  scores_base+0(FP), SCORES
	MOVD  scores_len+8(FP), END
	MOVD  panel_base+24(FP), PANEL
	MOVD  tile_base+48(FP), GROUP
	MOVD  words+72(FP), WORDS
	ADD   END<<2, SCORES, END
	FMOVS $-2.0, F6
	VDUP  MINUS_TWO.S[0], MINUS_TWO.S4

group:
	MOVD $0, STRIP

strip:
	EACH(START)
	ADD  STRIP, PANEL, XS
	ADD  $(32*const_headLines), GROUP, CS
	MOVD WORDS, LEFT

word:
	FLDPQ.P LINE(XS), (F0, F1)
	FLDPQ.P 32(CS), (F2, F3)
	MULTIPLY_FOUR(2, 16)
	MULTIPLY_FOUR(3, 24)
	SUB     $1, LEFT
	CBNZ    LEFT, word

	FLDPQ (32*const_lineBias)(GROUP), (F2, F3)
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
	FLDPQ.P 32(PANEL), (F0, F1);   \
	VFMLA   V0.S4, V0.S4, sum0.S4; \
	VFMLA   V1.S4, V1.S4, sum1.S4

TEXT ·addNormsNEON(SB), NOSPLIT, $0-40
	MOVD   norms+0(FP), OUT
	MOVD   panel_base+8(FP), PANEL
	MOVD   words+32(FP), LEFT
	MOVD   OUT, XS
	VLD1.P 64(XS), [V16.S4, V17.S4, V18.S4, V19.S4]
	VLD1   (XS), [V20.S4, V21.S4, V22.S4, V23.S4]

word:
	ADD_SQUARES(V16, V17)
	ADD_SQUARES(V18, V19)
	ADD_SQUARES(V20, V21)
	ADD_SQUARES(V22, V23)
	SUB  $1, LEFT
	CBNZ LEFT, word

	VST1 [V16.S4, V17.S4, V18.S4, V19.S4], (OUT)
	VST1 [V20.S4, V21.S4, V22.S4, V23.S4], (XS)
	RET
