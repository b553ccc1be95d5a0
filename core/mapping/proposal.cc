#include "core/mapping/proposal.h"
