#include "textflag.h"

TEXT ·prefetchForWrite(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ	address+0(FP), AX
	BYTE	$0x0f; BYTE $0x0d; BYTE $0x08 // PREFETCHW (AX)
	RET
