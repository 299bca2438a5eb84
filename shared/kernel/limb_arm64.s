#include "textflag.h"

#define LIMB      R0
#define VALUES    R1
#define ROW_BYTES R2
#define FROM      R3
#define MOVES     R4
#define TO        R5
#define COUNT     R6
#define GAINER    R7
#define LOSER     R8
#define LEFT      R9
#define MASK      R10
#define LAST      R11
#define MOST      R12

#define MAGIC   V0
#define LARGEST V1
#define X       V2
#define Y       V3
#define ROUNDED V4
#define UNITS   V5
#define SUM     V6
#define MASKS   V7

// Loads, stores and scalar instructions know the same registers by other names.
#define MAGIC_F   F0
#define LARGEST_F F1
#define X_F       F2
#define Y_F       F3
#define SUM_F     F6
#define MASKS_F   F7

TEXT ·extractLimbNEON(SB), NOSPLIT, $0-120
	MOVD  limb_base+0(FP), LIMB
	MOVD  rows_base+24(FP), VALUES
	MOVD  stride+48(FP), ROW_BYTES
	MOVD  from_base+56(FP), FROM
	MOVD  from_len+64(FP), MOVES
	MOVD  to_base+80(FP), TO
	MOVD  to_len+88(FP), COUNT
	FMOVD magic+104(FP), MAGIC_F
	VDUP  MAGIC.D[0], MAGIC.D2
	VMOVI $0, LARGEST.B16
	LSL   $3, ROW_BYTES
	CBZ   COUNT, done

row:
	MOVD   ROW_BYTES, LEFT
	MOVW.P 4(TO), GAINER
	MADD   ROW_BYTES, LIMB, GAINER, GAINER
	CBZ    MOVES, two
	MOVW.P 4(FROM), LOSER
	MADD   ROW_BYTES, LIMB, LOSER, LOSER

two:
	FMOVQ   (VALUES), X_F
	VFADD   MAGIC.D2, X.D2, ROUNDED.D2
	VSUB    MAGIC.D2, ROUNDED.D2, UNITS.D2
	FMOVQ   (GAINER), SUM_F
	VADD    UNITS.D2, SUM.D2, SUM.D2
	FMOVQ.P SUM_F, 16(GAINER)
	CBZ     MOVES, remainder
	FMOVQ   (LOSER), SUM_F
	VSUB    UNITS.D2, SUM.D2, SUM.D2
	FMOVQ.P SUM_F, 16(LOSER)

remainder:
	VFSUB   MAGIC.D2, ROUNDED.D2, ROUNDED.D2
	VFSUB   ROUNDED.D2, X.D2, X.D2
	FMOVQ.P X_F, 16(VALUES)
	VFABS   X.D2, X.D2
	VFMAX   X.D2, LARGEST.D2, LARGEST.D2
	SUB     $16, LEFT
	CBNZ    LEFT, two
	SUB     $1, COUNT
	CBNZ    COUNT, row

done:
	VFMAXP LARGEST.D2, LARGEST.D2, LARGEST.D2
	FMOVD  LARGEST_F, ret+112(FP)
	RET

TEXT ·maxMaskedNEON(SB), NOSPLIT, $0-36
	MOVD  words_base+0(FP), VALUES
	MOVD  words_len+8(FP), LEFT
	MOVD  mask+24(FP), MASK
	FMOVD MASK, MASKS_F
	VDUP  MASKS.D[0], MASKS.D2
	VMOVI $0, LARGEST.B16
	LSR   $3, LEFT, COUNT
	AND   $7, LEFT
	CBZ   COUNT, fold

eight:
	FMOVQ   16(VALUES), Y_F
	FMOVQ.P 32(VALUES), X_F
	VAND    MASKS.B16, X.B16, X.B16
	VAND    MASKS.B16, Y.B16, Y.B16
	VUMAX   Y.S4, X.S4, X.S4
	VUMAX   X.S4, LARGEST.S4, LARGEST.S4
	SUB     $1, COUNT
	CBNZ    COUNT, eight

fold:
	VUMAXV LARGEST.S4, LARGEST
	FMOVS  LARGEST_F, MOST
	CBZ    LEFT, done

one:
	MOVWU.P 4(VALUES), LAST
	AND     MASK, LAST
	ROR     $32, MASK
	CMP     MOST, LAST
	CSEL    HI, LAST, MOST, MOST
	SUB     $1, LEFT
	CBNZ    LEFT, one

done:
	MOVW MOST, ret+32(FP)
	RET
