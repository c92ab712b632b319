// Socket addresses.
#pragma once

#include "ndcm_win32/addresses.h"
