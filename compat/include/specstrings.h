// The annotations, which are all in sal.h here.
#pragma once

#include "sal.h"
