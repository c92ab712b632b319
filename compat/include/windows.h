// As much of Win32 as NetworkDirect clients use. docs/porting.md has the differences.
#pragma once

#include "ndcm_win32/clocks.h"
#include "ndcm_win32/device.h"
#include "ndcm_win32/format.h"
#include "ndcm_win32/guid.h"
#include "ndcm_win32/handles.h"
#include "ndcm_win32/heaps.h"
#include "ndcm_win32/intrinsics.h"
#include "ndcm_win32/libraries.h"
#include "ndcm_win32/lists.h"
#include "ndcm_win32/locks.h"
#include "ndcm_win32/overlapped.h"
#include "ndcm_win32/text.h"
#include "ndcm_win32/threads.h"
#include "sal.h"
