#include "classad/functions/call.h"

const Function job_functions[] = {{0}};
