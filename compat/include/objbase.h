// The macros that declare interfaces, which are part of unknwn.h here.
#pragma once

#include "unknwn.h"
