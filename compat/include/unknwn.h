// Win32, and IUnknown.
#pragma once

#include "ndcm_win32/com.h"
#include "windows.h"
