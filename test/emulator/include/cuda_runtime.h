/* A CUDA emulator, for tests only: g++ compiles the project's .cu files against these headers, and kernels
 * run on the CPU. docs/internals/testing.md says what it catches and what it cannot. */
#ifndef BW_EMULATOR_CUDA_RUNTIME_H
#define BW_EMULATOR_CUDA_RUNTIME_H

#include "emulator/api.h"
#include "emulator/intrinsics.h"
#include "emulator/launch.h"
#include "emulator/threads.h"
#include "emulator/types.h"

#endif
