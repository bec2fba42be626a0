/* The java universe: the executable is a class or a jar, and the first argument the main class. */
#pragma once

#include "engine/run/run.h"

/* A worker's phase. */
void java_find(Run *run);

/* Turns `run->launch` into the launch of the JVM. It touches no file. */
void java_wrap(Run *run);
