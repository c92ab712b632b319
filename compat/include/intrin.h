// The interlocked operations, barriers and byte swaps.
#pragma once

#include "ndcm_win32/crt.h"
#include "ndcm_win32/interlocked.h"
