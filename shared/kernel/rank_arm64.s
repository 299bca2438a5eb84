#include "go_asm.h"
#include "textflag.h"
#include "neon_arm64.h"

// Both kernels go down the scores four lanes at a time.

#define LINE (4*const_PanelRows)

#define FOUND  R0 // moves along with the lanes, as do the next two
#define SCORES R1
#define MASKS  R2
#define LENGTH R3
#define STRIPS R4
#define AT     R5
#define DONE   R6 // counts scores, of all lanes
#define OUT    R7

#define SCORE    0
#define INFINITY 1
#define ONE      2
#define BEST     3
#define SECOND   4
#define INDEX    5
#define CENTROID 6
#define HIT      7
#define LIMIT    8
#define REST     9
#define MASK     10
#define BIT      11

#define FILL(bits, d) MOVD $bits, AT; FMOVS AT, F(d); DUP4S(d, 0, d)

TEXT ·rankNEON(SB), NOSPLIT, $0-32
	MOVD found+0(FP), FOUND
	MOVD scores_base+8(FP), SCORES
	MOVD scores_len+16(FP), LENGTH
	MOVD $(const_PanelRows/4), STRIPS
	FILL(0x7f800000, INFINITY)
	FILL(1, ONE)

strip:
	MOVD SCORES, AT
	MOVD $0, DONE
	COPY(INFINITY, BEST)
	COPY(INFINITY, SECOND)
	ZERO(INDEX)
	ZERO(CENTROID)

centroid:
	FMOVQ.P LINE(AT), F(SCORE)
	FCMGT4S(BEST, SCORE, HIT)
	COPY_IF(HIT, CENTROID, INDEX)
	FMAX4S(BEST, SCORE, HIT)
	FMIN4S(SECOND, HIT, SECOND)
	FMIN4S(BEST, SCORE, BEST)
	ADD4S(CENTROID, ONE, CENTROID)
	ADD     $const_PanelRows, DONE
	CMP     LENGTH, DONE
	BNE     centroid

	FMOVQ F(INDEX), Found_Index(FOUND)
	FMOVQ F(BEST), Found_Lower(FOUND)
	FMOVQ F(SECOND), Found_Next(FOUND)
	ADD   $16, FOUND
	ADD   $16, SCORES
	SUB   $1, STRIPS
	CBNZ  STRIPS, strip
	RET

TEXT ·strikeNEON(SB), NOSPLIT, $0-56
	MOVD found+0(FP), FOUND
	MOVD masks_base+8(FP), MASKS
	MOVD scores_base+32(FP), SCORES
	MOVD scores_len+40(FP), LENGTH
	MOVD $(const_PanelRows/4), STRIPS
	FILL(0x7f800000, INFINITY)
	FILL(1, ONE)

strip:
	MOVD  SCORES, AT
	MOVD  MASKS, OUT
	MOVD  $0, DONE
	FMOVQ Found_Rest(FOUND), F(LIMIT)
	COPY(INFINITY, REST)

mask:
	ONES(MASK)
	COPY(ONE, BIT)

centroid:
	FMOVQ.P LINE(AT), F(SCORE)
	FCMGT4S(SCORE, LIMIT, HIT)
	COPY_UNLESS(HIT, INFINITY, SCORE)
	FMIN4S(REST, SCORE, REST)
	AND16B(HIT, BIT, HIT)
	EOR16B(MASK, HIT, MASK)
	ADD4S(BIT, BIT, BIT)
	ADD     $const_PanelRows, DONE
	CMP     LENGTH, DONE
	BEQ     last
	TST     $(32*const_PanelRows-1), DONE
	BNE     centroid
	FMOVQ.P F(MASK), LINE(OUT)
	B       mask

last:
	FMOVQ F(MASK), (OUT)
	FMOVQ F(REST), Found_Rest(FOUND)
	ADD   $16, FOUND
	ADD   $16, SCORES
	ADD   $16, MASKS
	SUB   $1, STRIPS
	CBNZ  STRIPS, strip
	RET
