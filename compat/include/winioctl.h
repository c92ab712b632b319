// CTL_CODE and DeviceIoControl.
#pragma once

#include "ndcm_win32/device.h"
