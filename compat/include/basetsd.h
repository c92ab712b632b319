// The scalar types.
#pragma once

#include "ndcm_win32/types.h"
