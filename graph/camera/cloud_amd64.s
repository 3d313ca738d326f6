#include "textflag.h"
#include "go_asm.h"

#define INFINITY 0x7f800000

// SSE2 only, which every amd64 has. There is no branch on the depth, since holes come at random.
//
// func castPixels(out *float32, depths *byte, count, stride int, s *sweep) int
TEXT ·castPixels(SB), NOSPLIT, $0-48
	MOVQ   out+0(FP), DI
	MOVQ   depths+8(FP), SI
	MOVQ   count+16(FP), CX
	MOVQ   stride+24(FP), DX
	MOVQ   s+32(FP), AX
	MOVUPS sweep_middle(AX), X8
	MOVUPS sweep_perColumn(AX), X9
	MOVUPS sweep_origin(AX), X10
	MOVUPS sweep_hole(AX), X11
	MOVSS  sweep_offset(AX), X12
	SHUFPS $0, X12, X12
	MOVSS  sweep_advance(AX), X13
	SHUFPS $0, X13, X13
	MOVQ   sweep_holeBytes(AX), R8
	MOVQ   $12, R9

pixel:
	// X1 = (middle + perColumn * offset) * depth + origin
	MOVSS  (SI), X0
	SHUFPS $0, X0, X0
	MOVAPS X12, X1
	MULPS  X9, X1
	ADDPS  X8, X1
	MULPS  X0, X1
	ADDPS  X10, X1
	ADDPS  X13, X12

	// The test of measured gives the step in R10, and in X2 all ones for a point.
	MOVL    (SI), AX
	SUBL    $1, AX
	MOVQ    R8, R10
	CMPL    AX, $(INFINITY-1)
	CMOVQCS R9, R10
	SBBL    AX, AX
	MOVL    AX, X2
	PSHUFL  $0, X2, X2

	ANDPS  X2, X1
	ANDNPS X11, X2
	ORPS   X2, X1
	MOVUPS X1, (DI)
	ADDQ   R10, DI
	ADDQ   DX, SI
	DECQ   CX
	JNZ    pixel

	SUBQ out+0(FP), DI
	SHRQ $2, DI
	MOVQ DI, ret+40(FP)
	RET
