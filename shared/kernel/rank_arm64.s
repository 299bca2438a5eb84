#include "go_asm.h"
#include "textflag.h"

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

#define SCORE    V0
#define INFINITY V1
#define ONE      V2
#define BEST     V3
#define SECOND   V4
#define INDEX    V5
#define CENTROID V6
#define HIT      V7
#define LIMIT    V8
#define LEAST    V9
#define MASK     V10
#define BIT      V11

// Loads, stores and scalar instructions know the same registers by other names.
#define SCORE_F  F0
#define BEST_F   F3
#define SECOND_F F4
#define INDEX_F  F5
#define LIMIT_F  F8
#define LEAST_F  F9
#define MASK_F   F10

#define FILL(bits, d) MOVD $bits, AT; VDUP AT, d.S4

TEXT ·rankNEON(SB), NOSPLIT, $0-32
	MOVD found+0(FP), FOUND
	MOVD scores_base+8(FP), SCORES
	MOVD scores_len+16(FP), LENGTH
	MOVD $(const_PanelRows/4), STRIPS
	FILL(0x7f800000, INFINITY)
	FILL(1, ONE)

strip:
	MOVD  SCORES, AT
	MOVD  $0, DONE
	VMOV  INFINITY.B16, BEST.B16
	VMOV  INFINITY.B16, SECOND.B16
	VMOVI $0, INDEX.B16
	VMOVI $0, CENTROID.B16

centroid:
	FMOVQ.P LINE(AT), SCORE_F
	VFCMGT  SCORE.S4, BEST.S4, HIT.S4
	VBIT    HIT.B16, CENTROID.B16, INDEX.B16
	VFMAX   SCORE.S4, BEST.S4, HIT.S4
	VFMIN   HIT.S4, SECOND.S4, SECOND.S4
	VFMIN   SCORE.S4, BEST.S4, BEST.S4
	VADD    ONE.S4, CENTROID.S4, CENTROID.S4
	ADD     $const_PanelRows, DONE
	CMP     LENGTH, DONE
	BNE     centroid

	FMOVQ INDEX_F, Found_Index(FOUND)
	FMOVQ BEST_F, Found_Lower(FOUND)
	FMOVQ SECOND_F, Found_Next(FOUND)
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
	FMOVQ Found_Others(FOUND), LIMIT_F
	VMOV  INFINITY.B16, LEAST.B16

mask:
	VMOVI $255, MASK.B16
	VMOV  ONE.B16, BIT.B16

centroid:
	FMOVQ.P LINE(AT), SCORE_F
	VFCMGT  LIMIT.S4, SCORE.S4, HIT.S4
	VBIF    HIT.B16, INFINITY.B16, SCORE.B16
	VFMIN   SCORE.S4, LEAST.S4, LEAST.S4
	VAND    BIT.B16, HIT.B16, HIT.B16
	VEOR    HIT.B16, MASK.B16, MASK.B16
	VADD    BIT.S4, BIT.S4, BIT.S4
	ADD     $const_PanelRows, DONE
	CMP     LENGTH, DONE
	BEQ     last
	TST     $(32*const_PanelRows-1), DONE
	BNE     centroid
	FMOVQ.P MASK_F, LINE(OUT)
	B       mask

last:
	FMOVQ MASK_F, (OUT)
	FMOVQ LEAST_F, Found_Others(FOUND)
	ADD   $16, FOUND
	ADD   $16, SCORES
	ADD   $16, MASKS
	SUB   $1, STRIPS
	CBNZ  STRIPS, strip
	RET
