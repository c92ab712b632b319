// Win32, and Winsock's addresses.
#pragma once

#include "ndcm_win32/winsock.h"
#include "windows.h"
