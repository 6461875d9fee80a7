#include "window.h"

skiff_handles_t skiff_windows = {.kind = 0xa0000000};
