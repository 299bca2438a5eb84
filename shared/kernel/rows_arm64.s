#include "go_asm.h"
#include "textflag.h"
#include "neon_arm64.h"

#define DST       R0
#define SRC       R1
#define ROWS      R2
#define COUNT     R3
#define DIMS      R4
#define TRANSFORM R5 // or 0
#define FACTORS   R6 // or 0
#define CENTRE    R7 // or 0
#define WIDE      R8 // 1 if the source is float64, and otherwise 0
#define ROW       R9
#define VALUES    R10
#define STEPS     R11
#define COLUMN    R12
#define TEMP      R13

#define X      0
#define STEP   1
#define FINITE 2
#define FACTOR 3
#define ZOOM   4
#define HIGH   5
#define LOW    6

// The four kernels are one loop. Their first arguments lie in the same places, where it reads them.

TEXT ·widen32NEON(SB), NOSPLIT, $0-152
	MOVD $0, WIDE
	MOVD $0, CENTRE
	JMP  convert<>(SB)

TEXT ·widen64NEON(SB), NOSPLIT, $0-152
	MOVD $1, WIDE
	MOVD $0, CENTRE
	JMP  convert<>(SB)

TEXT ·centre32NEON(SB), NOSPLIT, $0-184
	MOVD  $0, WIDE
	MOVD  centre_base+152(FP), CENTRE
	FMOVD zoom+176(FP), F(ZOOM)
	JMP   convert<>(SB)

TEXT ·centre64NEON(SB), NOSPLIT, $0-184
	MOVD  $1, WIDE
	MOVD  centre_base+152(FP), CENTRE
	FMOVD zoom+176(FP), F(ZOOM)
	JMP   convert<>(SB)

TEXT convert<>(SB), NOSPLIT, $0-152
	MOVD  dst_base+0(FP), DST
	MOVD  src_base+24(FP), SRC
	MOVD  rows_base+48(FP), ROWS
	MOVD  rows_len+56(FP), COUNT
	MOVD  dims+96(FP), DIMS
	LDP   transform_base+104(FP), (TRANSFORM, TEMP)
	CMP   $0, TEMP
	CSEL  EQ, ZR, TRANSFORM, TRANSFORM
	LDP   factors_base+128(FP), (FACTORS, TEMP)
	CMP   $0, TEMP
	CSEL  EQ, ZR, FACTORS, FACTORS
	FMOVD $1.0, F(FACTOR)
	MOVD  $const_box, TEMP
	SCVTFD TEMP, F(HIGH)
	FNEGD F(HIGH), F(LOW)
	DUP2D(HIGH, 0, HIGH)
	DUP2D(LOW, 0, LOW)
	DUP2D(ZOOM, 0, ZOOM)
	CBZ   COUNT, done

row:
	MOVW.P 4(ROWS), ROW
	MUL    DIMS, ROW, TEMP
	LSL    WIDE, TEMP
	ADD    TEMP<<2, SRC, VALUES
	MOVD   TRANSFORM, STEPS
	MOVD   $0, COLUMN
	CBZ    FACTORS, factor
	FMOVD  (FACTORS)(ROW<<3), F(FACTOR)

factor:
	DUP2D(FACTOR, 0, FACTOR)

two:
	SUB     COLUMN, DIMS, TEMP
	CMP     $1, TEMP
	BLE     tail
	CBZ     WIDE, narrow
	FMOVQ.P 16(VALUES), F(X)
	B       transform

tail: // A scalar load clears the rest of its register.
	ZERO(X)
	BLT   transform
	FMOVS (VALUES), F(X)
	CBZ   WIDE, widen
	FMOVD (VALUES), F(X)
	B     transform

narrow:
	FMOVD.P 8(VALUES), F(X)

widen:
	FCVTL2D(X, X)

transform:
	CBZ     TRANSFORM, store
	FSUB2D(X, X, FINITE) // NaN unless it is
	FCMEQ2D(FINITE, FINITE, FINITE)
	FMOVQ   (STEPS), F(STEP)
	COPY_UNLESS(FINITE, STEP, X)
	FMOVQ   64(STEPS), F(STEP)
	FSUB2D(X, STEP, X)
	FMOVQ   128(STEPS), F(STEP)
	FMUL2D(X, STEP, X)
	FMUL2D(X, FACTOR, X)
	ADD     $16, STEPS

store:
	CBNZ    CENTRE, zoom
	FMOVQ.P F(X), 16(DST)
	B       next

zoom:
	ADD     COLUMN<<3, CENTRE, TEMP
	FMOVQ   (TEMP), F(STEP)
	FSUB2D(X, STEP, X)
	FMUL2D(X, ZOOM, X)
	FMAX2D(X, LOW, X)
	FMIN2D(X, HIGH, X)
	FCVTN2D(X, X)
	FMOVD.P F(X), 8(DST)

next:
	ADD  $2, COLUMN
	TST  $7, COLUMN
	BNE  two
	ADD  $128, STEPS // past these eight columns' offsets and scales
	CMP  DIMS, COLUMN
	BLT  two
	SUB  $1, COUNT
	CBNZ COUNT, row

done:
	RET
