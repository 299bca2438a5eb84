#include "go_asm.h"
#include "textflag.h"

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

#define X      V0
#define STEP   V1
#define FINITE V2
#define FACTOR V3
#define ZOOM   V4
#define HIGH   V5
#define LOW    V6

// Loads, stores and scalar instructions know the same registers by other names.
#define X_F      F0
#define STEP_F   F1
#define FACTOR_F F3
#define ZOOM_F   F4
#define HIGH_F   F5
#define LOW_F    F6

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
	FMOVD zoom+176(FP), ZOOM_F
	JMP   convert<>(SB)

TEXT ·centre64NEON(SB), NOSPLIT, $0-184
	MOVD  $1, WIDE
	MOVD  centre_base+152(FP), CENTRE
	FMOVD zoom+176(FP), ZOOM_F
	JMP   convert<>(SB)

TEXT convert<>(SB), NOSPLIT, $0-152
	MOVD   dst_base+0(FP), DST
	MOVD   src_base+24(FP), SRC
	MOVD   rows_base+48(FP), ROWS
	MOVD   rows_len+56(FP), COUNT
	MOVD   dims+96(FP), DIMS
	LDP    transform_base+104(FP), (TRANSFORM, TEMP)
	CMP    $0, TEMP
	CSEL   EQ, ZR, TRANSFORM, TRANSFORM
	LDP    factors_base+128(FP), (FACTORS, TEMP)
	CMP    $0, TEMP
	CSEL   EQ, ZR, FACTORS, FACTORS
	FMOVD  $1.0, FACTOR_F
	MOVD   $const_box, TEMP
	SCVTFD TEMP, HIGH_F
	FNEGD  HIGH_F, LOW_F
	VDUP   HIGH.D[0], HIGH.D2
	VDUP   LOW.D[0], LOW.D2
	VDUP   ZOOM.D[0], ZOOM.D2
	CBZ    COUNT, done

row:
	MOVW.P 4(ROWS), ROW
	MUL    DIMS, ROW, TEMP
	LSL    WIDE, TEMP
	ADD    TEMP<<2, SRC, VALUES
	MOVD   TRANSFORM, STEPS
	MOVD   $0, COLUMN
	CBZ    FACTORS, factor
	FMOVD  (FACTORS)(ROW<<3), FACTOR_F

factor:
	VDUP FACTOR.D[0], FACTOR.D2

two:
	SUB     COLUMN, DIMS, TEMP
	CMP     $1, TEMP
	BLE     tail
	CBZ     WIDE, narrow
	FMOVQ.P 16(VALUES), X_F
	B       transform

tail: // A scalar load clears the rest of its register.
	VMOVI $0, X.B16
	BLT   transform
	FMOVS (VALUES), X_F
	CBZ   WIDE, widen
	FMOVD (VALUES), X_F
	B     transform

narrow:
	FMOVD.P 8(VALUES), X_F

widen:
	VFCVTL X.S2, X.D2

transform:
	CBZ    TRANSFORM, store
	VFSUB  X.D2, X.D2, FINITE.D2 // NaN unless it is
	VFCMEQ FINITE.D2, FINITE.D2, FINITE.D2
	FMOVQ  (STEPS), STEP_F
	VBIF   FINITE.B16, STEP.B16, X.B16
	FMOVQ  64(STEPS), STEP_F
	VFSUB  STEP.D2, X.D2, X.D2
	FMOVQ  128(STEPS), STEP_F
	VFMUL  STEP.D2, X.D2, X.D2
	VFMUL  FACTOR.D2, X.D2, X.D2
	ADD    $16, STEPS

store:
	CBNZ    CENTRE, zoom
	FMOVQ.P X_F, 16(DST)
	B       next

zoom:
	ADD     COLUMN<<3, CENTRE, TEMP
	FMOVQ   (TEMP), STEP_F
	VFSUB   STEP.D2, X.D2, X.D2
	VFMUL   ZOOM.D2, X.D2, X.D2
	VFMAX   LOW.D2, X.D2, X.D2
	VFMIN   HIGH.D2, X.D2, X.D2
	VFCVTN  X.D2, X.S2
	FMOVD.P X_F, 8(DST)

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
