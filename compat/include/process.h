// _beginthreadex and its kin.
#pragma once

#include "ndcm_win32/threads.h"
