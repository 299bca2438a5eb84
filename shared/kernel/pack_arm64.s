#include "go_asm.h"
#include "textflag.h"

#define LINE (4*const_PanelRows)

#define PANEL     R0
#define SRC       R1
#define ROW_BYTES R2
#define ROWS      R3
#define COUNT     R4
#define WORDS     R5
#define LEFT      R6
#define OUT       R7
#define ROW_A     R8
#define ROW_B     R9
#define ROW_C     R10
#define ROW_D     R11

#define NEXT_ROW(row) MOVW.P 4(ROWS), row; MADD ROW_BYTES, SRC, row, row

// It transposes four words of four rows at a time. The comments name a word by its row and its place.
TEXT ·packNEON(SB), NOSPLIT, $0-88
	MOVD panel_base+0(FP), PANEL
	MOVD src_base+24(FP), SRC
	MOVD rowBytes+48(FP), ROW_BYTES
	MOVD rows_base+56(FP), ROWS
	MOVD rows_len+64(FP), COUNT
	MOVD words+80(FP), WORDS

strip:
	NEXT_ROW(ROW_A)
	NEXT_ROW(ROW_B)
	NEXT_ROW(ROW_C)
	NEXT_ROW(ROW_D)
	MOVD PANEL, OUT
	MOVD WORDS, LEFT

square:
	FMOVQ.P 16(ROW_A), F0
	FMOVQ.P 16(ROW_B), F1
	FMOVQ.P 16(ROW_C), F2
	FMOVQ.P 16(ROW_D), F3
	VZIP1   V1.S4, V0.S4, V4.S4 // a0 b0 a1 b1
	VZIP2   V1.S4, V0.S4, V5.S4 // a2 b2 a3 b3
	VZIP1   V3.S4, V2.S4, V6.S4 // c0 d0 c1 d1
	VZIP2   V3.S4, V2.S4, V7.S4 // c2 d2 c3 d3
	VZIP1   V6.D2, V4.D2, V0.D2 // a0 b0 c0 d0
	VZIP2   V6.D2, V4.D2, V1.D2
	VZIP1   V7.D2, V5.D2, V2.D2
	VZIP2   V7.D2, V5.D2, V3.D2
	FMOVQ.P F0, LINE(OUT)
	FMOVQ.P F1, LINE(OUT)
	FMOVQ.P F2, LINE(OUT)
	FMOVQ.P F3, LINE(OUT)
	SUBS    $4, LEFT
	BGT     square

	ADD  $16, PANEL
	SUB  $4, COUNT
	CBNZ COUNT, strip
	RET
