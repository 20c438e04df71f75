// Sees each allocation: to list the blocks for the leak check, and to record a huge one.
#include "sanitize/sanitize.h"

enum { MAX_EXEMPT = 1 << 20, MAX_HUGE = 32 };

struct allocations __lurcher_allocations;

// The blocks that the program exempts from the leak check. It finds them here as it
// would in any other memory.
static const volatile void **exempt;
static size_t exempt_count;
static __thread int exempting;

// The link sends the program's calls of LeakSanitizer here.
void __wrap___lsan_ignore_object(const volatile void *block) {
  size_t index = __atomic_fetch_add(&exempt_count, 1, __ATOMIC_RELAXED);
  if (exempt && index < MAX_EXEMPT)
    exempt[index] = block;
  else
    __lurcher_allocations.incomplete = true;
}

void __wrap___lsan_disable(void) { exempting++; }
void __wrap___lsan_enable(void) { exempting--; }

__attribute__((noinline)) static void __lurcher_record_huge(size_t size) {
  static uint32_t recorded;
  if (recorded++ >= MAX_HUGE)
    return;
  struct lurcher_stack stack;
  __lurcher_record_stack(&stack, 0, 0);
  __lurcher_add_survived("huge-allocation", &stack, size, 1);
  if (has_option(LURCHER_END_AT_HUGE))
    exit_now(0);
}

void __lurcher_note_request(size_t size) {
  if (__lurcher_runner && size >= __lurcher_shared->control.allocation_limit)
    __lurcher_record_huge(size);
}

void __lurcher_note_allocation(const volatile void *block, size_t size) {
  struct allocations *all = &__lurcher_allocations;
  // One that a function below has seen is recorded twice, at one place in the program.
  __lurcher_note_request(size);
  if (__lurcher_runner && !leaks_are_sought())
    return;
  size_t index = __atomic_fetch_add(&all->count, 1, __ATOMIC_RELAXED);
  if (all->starts && index < MAX_ALLOCATIONS)
    all->starts[index] = (uintptr_t)block;
  else
    all->incomplete = true;
  if (exempting > 0)
    __wrap___lsan_ignore_object(block);
}

void __lurcher_allocation_setup(void) {
  __lurcher_allocations.starts = reserve(MAX_ALLOCATIONS * sizeof(uintptr_t));
  exempt = reserve(MAX_EXEMPT * sizeof *exempt);
}

static size_t product(size_t count, size_t size) {
  return __builtin_mul_overflow(count, size, &size) ? SIZE_MAX : size;
}

// ASan tells of no request that it refuses, and that depends on the machine's memory.
// So these stand before its functions, and leave no frame in its stacks.
#define ALLOCATOR(result, name, parameters, arguments, bytes)                                      \
  result __interceptor_##name parameters;                                                          \
  result name parameters {                                                                         \
    __lurcher_note_request(bytes);                                                                 \
    __attribute__((musttail)) return __interceptor_##name arguments;                               \
  }

ALLOCATOR(void *, malloc, (size_t size), (size), size)
ALLOCATOR(void *, calloc, (size_t count, size_t size), (count, size), product(count, size))
ALLOCATOR(void *, realloc, (void *block, size_t size), (block, size), size)
ALLOCATOR(void *, reallocarray, (void *block, size_t count, size_t size), (block, count, size),
          product(count, size))
ALLOCATOR(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATOR(void *, memalign, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATOR(int, posix_memalign, (void **block, size_t alignment, size_t size),
          (block, alignment, size), size)
