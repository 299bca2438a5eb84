#include "textflag.h"

// These need only SSE2, which every amd64 CPU has.

// func transpose32(dst, columns unsafe.Pointer, from, to, rowBytes int)
TEXT ·transpose32(SB), NOSPLIT, $0-40
	MOVQ dst+0(FP), DI
	MOVQ columns+8(FP), SI
	MOVQ from+16(FP), AX
	MOVQ to+24(FP), BX
	MOVQ rowBytes+32(FP), DX
	MOVQ 0(SI), R8
	MOVQ 24(SI), R9
	MOVQ 48(SI), R10
	MOVQ 72(SI), R11

fourRows:
	MOVUPS   (R8)(AX*4), X0
	MOVUPS   (R9)(AX*4), X1
	MOVUPS   (R10)(AX*4), X2
	MOVUPS   (R11)(AX*4), X3
	MOVAPS   X0, X4
	MOVAPS   X2, X5
	UNPCKLPS X1, X0          // a0 b0 a1 b1
	UNPCKLPS X3, X2          // c0 d0 c1 d1
	UNPCKHPS X1, X4          // a2 b2 a3 b3
	UNPCKHPS X3, X5          // c2 d2 c3 d3
	MOVAPS   X0, X1
	MOVAPS   X4, X3
	UNPCKLPD X2, X0
	UNPCKHPD X2, X1
	UNPCKLPD X5, X4
	UNPCKHPD X5, X3
	MOVUPS   X0, (DI)
	MOVUPS   X1, (DI)(DX*1)
	LEAQ     (DI)(DX*2), DI
	MOVUPS   X4, (DI)
	MOVUPS   X3, (DI)(DX*1)
	LEAQ     (DI)(DX*2), DI
	ADDQ     $4, AX
	CMPQ     AX, BX
	JLT      fourRows
	RET

// func transpose64(dst, columns unsafe.Pointer, from, to, rowBytes int)
TEXT ·transpose64(SB), NOSPLIT, $0-40
	MOVQ dst+0(FP), DI
	MOVQ columns+8(FP), SI
	MOVQ from+16(FP), AX
	MOVQ to+24(FP), BX
	MOVQ rowBytes+32(FP), DX
	MOVQ 0(SI), R8
	MOVQ 24(SI), R9

twoRows:
	MOVUPS   (R8)(AX*8), X0
	MOVUPS   (R9)(AX*8), X1
	MOVAPS   X0, X2
	UNPCKLPD X1, X0
	UNPCKHPD X1, X2
	MOVUPS   X0, (DI)
	MOVUPS   X2, (DI)(DX*1)
	LEAQ     (DI)(DX*2), DI
	ADDQ     $2, AX
	CMPQ     AX, BX
	JLT      twoRows
	RET
