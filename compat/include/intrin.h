// The interlocked operations, barriers, bit scans and byte swaps, and the processor's intrinsics.
#pragma once

#include "ndcm_win32/crt.h"
#include "ndcm_win32/intrinsics.h"

#ifdef __x86_64__
#include <x86intrin.h>
#endif
