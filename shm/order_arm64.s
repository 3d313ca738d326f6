#include "textflag.h"

TEXT ·fenceLoads(SB), NOSPLIT|NOFRAME, $0-0
	DMB	$0x9 // ISHLD
	RET

TEXT ·fenceStores(SB), NOSPLIT|NOFRAME, $0-0
	DMB	$0xa // ISHST
	RET
