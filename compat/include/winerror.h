// Error codes and HRESULTs.
#pragma once

#include "ndcm_win32/errors.h"
