#include "fiber.h"

#include <sys/mman.h>

#include "internal.h"

#ifdef __has_feature
#if __has_feature(address_sanitizer) && !defined __SANITIZE_ADDRESS__
#define __SANITIZE_ADDRESS__ 1
#endif
#endif

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#include <sanitizer/common_interface_defs.h>
#endif

#ifdef __x86_64__
/* swapcontext makes a system call; this saves only the registers that a callee must keep. */
extern "C" void emulator_swap_stacks(void **save, void *restore);
asm(R"(
    .pushsection .text
    .type emulator_swap_stacks, @function
emulator_swap_stacks:
    .irp name, rbp, rbx, r12, r13, r14, r15
    push %\name
    .endr
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    .irp name, r15, r14, r13, r12, rbx, rbp
    pop %\name
    .endr
    ret
    .popsection
)");
#endif

namespace emulator
{

constexpr size_t GUARD_BYTES = 64 << 10;
constexpr size_t MAPPING_BYTES = 320 << 10;

static __thread Fiber *entering;
#ifdef __SANITIZE_ADDRESS__
static __thread Fiber *leaving;
#endif

Fiber::~Fiber()
{
    if (!mapping)
        return;
#ifdef __SANITIZE_ADDRESS__
    ASAN_UNPOISON_MEMORY_REGION(mapping, MAPPING_BYTES);
#endif
    munmap(mapping, MAPPING_BYTES);
}

void Fiber::prepare(void (*entry)())
{
    if (mapping)
        return;
    void *memory = mmap(nullptr, MAPPING_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED || mprotect(memory, GUARD_BYTES, PROT_NONE) != 0)
        fatal("no memory for a thread's stack");
    /* Staggered, or the tops of all stacks would compete for a few cache sets. */
    static __thread size_t count;
    body = entry;
    mapping = (char *)memory;
    stack = mapping + GUARD_BYTES;
    stack_bytes = MAPPING_BYTES - GUARD_BYTES - count++ % 64 * 448;
#ifdef __x86_64__
    /* As if start() had been called and had at once swapped out: six registers and two return addresses. */
    void **frame = (void **)(mapping + GUARD_BYTES + stack_bytes) - 8;
    frame[6] = (void *)start;
    stack_pointer = frame;
#else
    if (getcontext(&context) != 0)
        fatal("getcontext failed");
    context.uc_stack.ss_sp = mapping + GUARD_BYTES;
    context.uc_stack.ss_size = stack_bytes;
    makecontext(&context, start, 0);
#endif
}

void Fiber::start()
{
    entering->arrive();
    entering->body();
}

inline void Fiber::arrive()
{
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_finish_switch_fiber(sanitizer_state, &leaving->stack, &leaving->stack_bytes);
#endif
}

void Fiber::switch_to(Fiber &next)
{
    entering = &next;
#ifdef __SANITIZE_ADDRESS__
    leaving = this;
    __sanitizer_start_switch_fiber(&sanitizer_state, next.stack, next.stack_bytes);
#endif
#ifdef __x86_64__
    emulator_swap_stacks(&stack_pointer, next.stack_pointer);
#else
    if (swapcontext(&context, &next.context) != 0)
        fatal("swapcontext failed");
#endif
    arrive();
}

} // namespace emulator
