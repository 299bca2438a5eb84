#include "textflag.h"
#include "neon_arm64.h"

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

#define SUM01 0
#define SUM23 1
#define SUM45 2
#define SUM67 3
#define X     4
#define C     5

#define ADD_SQUARES(offset, sum) \
	FMOVQ offset(POINT), F(X);    \
	FMOVQ offset(CENTROID), F(C); \
	FSUB2D(X, C, X);              \
	FMUL2D(X, X, X);              \
	FADD2D(sum, X, sum)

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
	ZERO(SUM01)
	ZERO(SUM23)
	ZERO(SUM45)
	ZERO(SUM67)

eight:
	ADD_SQUARES(0, SUM01)
	ADD_SQUARES(16, SUM23)
	ADD_SQUARES(32, SUM45)
	ADD_SQUARES(48, SUM67)
	ADD  $64, POINT
	ADD  $64, CENTROID
	SUB  $64, LEFT
	CBNZ LEFT, eight

	FADD2D(SUM01, SUM45, SUM01)
	FADD2D(SUM23, SUM67, SUM23)
	FADD2D(SUM01, SUM23, X)
	FADDP2D(X, X)
	FMOVD.P F(X), 8(DST)
	SUB     $1, COUNT
	CBNZ    COUNT, pair

done:
	RET
