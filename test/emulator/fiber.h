/* Stacks that take turns on one host thread. */
#ifndef BW_EMULATOR_FIBER_H
#define BW_EMULATOR_FIBER_H

#include <stddef.h>

#ifndef __x86_64__
#include <ucontext.h>
#endif

namespace emulator
{

/* Until prepare() is called, a fiber stands for the host thread's own stack. */
class Fiber
{
  public:
    Fiber() = default;
    Fiber(const Fiber &) = delete;
    ~Fiber();

    /* The first switch to this fiber calls `entry`, which never returns. Later calls do nothing. */
    void prepare(void (*entry)());
    /* Suspends this fiber, which is the running one. */
    void switch_to(Fiber &next);

  private:
    static void start();
    void arrive();

#ifdef __x86_64__
    void *stack_pointer = nullptr;
#else
    ucontext_t context = {};
#endif
    void (*body)() = nullptr;
    char *mapping = nullptr;
    const void *stack = nullptr;
    size_t stack_bytes = 0;
    void *sanitizer_state = nullptr;
};

} // namespace emulator

#endif
