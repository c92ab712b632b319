// Of the Windows Runtime Library there is only ComPtr.
#pragma once

#include "wrl/client.h"
