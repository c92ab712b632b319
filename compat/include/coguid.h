// GUID_NULL.
#pragma once

#include "guiddef.h"
