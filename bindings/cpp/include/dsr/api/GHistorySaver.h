#pragma once

// Agents include this header without using its recorder, which is not provided: `shmgraph record` does that job.
#include "dsr/api/dsr_api.h"
