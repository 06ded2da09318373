#include "series.h"

int unexported(int n) { return -n; }
