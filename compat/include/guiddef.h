// GUIDs.
#pragma once

#include "ndcm_win32/guid.h"
