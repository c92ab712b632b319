// On Windows this makes DEFINE_GUID define its constant. Here it always does.
#pragma once

#include "guiddef.h"
