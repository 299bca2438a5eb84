#include "textflag.h"
#include "neon_arm64.h"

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

#define MAGIC   0
#define LARGEST 1
#define X       2
#define Y       3
#define ROUNDED 4
#define UNITS   5
#define SUM     6
#define MASKS   7

TEXT ·peelNEON(SB), NOSPLIT, $0-120
	MOVD  limb_base+0(FP), LIMB
	MOVD  rows_base+24(FP), VALUES
	MOVD  stride+48(FP), ROW_BYTES
	MOVD  from_base+56(FP), FROM
	MOVD  from_len+64(FP), MOVES
	MOVD  to_base+80(FP), TO
	MOVD  to_len+88(FP), COUNT
	FMOVD magic+104(FP), F(MAGIC)
	DUP2D(MAGIC, 0, MAGIC)
	ZERO(LARGEST)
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
	FMOVQ   (VALUES), F(X)
	FADD2D(X, MAGIC, ROUNDED)
	SUB2D(ROUNDED, MAGIC, UNITS)
	FMOVQ   (GAINER), F(SUM)
	ADD2D(SUM, UNITS, SUM)
	FMOVQ.P F(SUM), 16(GAINER)
	CBZ     MOVES, rest
	FMOVQ   (LOSER), F(SUM)
	SUB2D(SUM, UNITS, SUM)
	FMOVQ.P F(SUM), 16(LOSER)

rest:
	FSUB2D(ROUNDED, MAGIC, ROUNDED)
	FSUB2D(X, ROUNDED, X)
	FMOVQ.P F(X), 16(VALUES)
	FABS2D(X, X)
	FMAX2D(LARGEST, X, LARGEST)
	SUB     $16, LEFT
	CBNZ    LEFT, two
	SUB     $1, COUNT
	CBNZ    COUNT, row

done:
	FMAXP2D(LARGEST, LARGEST)
	FMOVD F(LARGEST), ret+112(FP)
	RET

TEXT ·maxMaskedNEON(SB), NOSPLIT, $0-36
	MOVD  words_base+0(FP), VALUES
	MOVD  words_len+8(FP), LEFT
	MOVD  mask+24(FP), MASK
	FMOVD MASK, F(MASKS)
	DUP2D(MASKS, 0, MASKS)
	ZERO(LARGEST)
	LSR   $3, LEFT, COUNT
	AND   $7, LEFT
	CBZ   COUNT, fold

eight:
	FMOVQ   16(VALUES), F(Y)
	FMOVQ.P 32(VALUES), F(X)
	AND16B(X, MASKS, X)
	AND16B(Y, MASKS, Y)
	UMAX4S(X, Y, X)
	UMAX4S(LARGEST, X, LARGEST)
	SUB     $1, COUNT
	CBNZ    COUNT, eight

fold:
	UMAXV4S(LARGEST, LARGEST)
	FMOVS F(LARGEST), MOST
	CBZ   LEFT, done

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
