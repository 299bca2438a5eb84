#include "textflag.h"

#define DST       R0
#define COUNT     R1
#define POINTS    R2
#define FROM      R3
#define CENTROIDS R4
#define TO        R5
#define ROW_BYTES R6
#define POINT     R7
#define CENTROID  R8
#define LEFT      R9

#define SUM01 V0
#define SUM23 V1
#define SUM45 V2
#define SUM67 V3
#define X     V4
#define C     V5

// Loads, stores and scalar instructions know the same registers by other names.
#define X_F F4
#define C_F F5

#define ADD_SQUARES(offset, sum) \
	FMOVQ offset(POINT), X_F;    \
	FMOVQ offset(CENTROID), C_F; \
	VFSUB C.D2, X.D2, X.D2;      \
	VFMUL X.D2, X.D2, X.D2;      \
	VFADD X.D2, sum.D2, sum.D2

TEXT ·distancesNEON(SB), NOSPLIT, $0-128
	MOVD dst_base+0(FP), DST
	MOVD dst_len+8(FP), COUNT
	MOVD points_base+24(FP), POINTS
	MOVD from_base+48(FP), FROM
	MOVD centroids_base+72(FP), CENTROIDS
	MOVD to_base+96(FP), TO
	MOVD stride+120(FP), ROW_BYTES
	LSL  $3, ROW_BYTES
	CBZ  COUNT, done

pair:
	MOVW.P 4(FROM), POINT
	MOVW.P 4(TO), CENTROID
	MADD   ROW_BYTES, POINTS, POINT, POINT
	MADD   ROW_BYTES, CENTROIDS, CENTROID, CENTROID
	MOVD   ROW_BYTES, LEFT
	VMOVI  $0, SUM01.B16
	VMOVI  $0, SUM23.B16
	VMOVI  $0, SUM45.B16
	VMOVI  $0, SUM67.B16

eight:
	ADD_SQUARES(0, SUM01)
	ADD_SQUARES(16, SUM23)
	ADD_SQUARES(32, SUM45)
	ADD_SQUARES(48, SUM67)
	ADD  $64, POINT
	ADD  $64, CENTROID
	SUB  $64, LEFT
	CBNZ LEFT, eight

	VFADD   SUM45.D2, SUM01.D2, SUM01.D2
	VFADD   SUM67.D2, SUM23.D2, SUM23.D2
	VFADD   SUM23.D2, SUM01.D2, X.D2
	VFADDP  X.D2, X.D2, X.D2
	FMOVD.P X_F, 8(DST)
	SUB     $1, COUNT
	CBNZ    COUNT, pair

done:
	RET
