// Name resolution, which is part of winsock2.h here.
#pragma once

#include "winsock2.h"
