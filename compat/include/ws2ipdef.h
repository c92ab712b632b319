// IPv6 socket addresses, which are part of ws2def.h here.
#pragma once

#include "ws2def.h"
