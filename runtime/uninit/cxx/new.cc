// Stands in for operators new and delete in instrumented code, as library.c does for malloc.
#include <malloc.h>
#include <new>

extern "C" {
#include "uninit/uninit.h"
}

// Before version 19, clang declares these only on request.
void operator delete(void *, size_t) noexcept;
void operator delete[](void *, size_t) noexcept;

#define NEW(name, parameters, call)                                                                \
  extern "C" void *__lurcher_uninit_##name parameters {                                            \
    void *block = call;                                                                            \
    __lurcher_fresh_block(block, 0, size, CALLER);                                                 \
    return block;                                                                                  \
  }

NEW(_Znwm, (size_t size), operator new(size))
NEW(_Znam, (size_t size), operator new[](size))
NEW(_ZnwmRKSt9nothrow_t, (size_t size), operator new(size, std::nothrow))
NEW(_ZnamRKSt9nothrow_t, (size_t size), operator new[](size, std::nothrow))
NEW(_ZnwmSt11align_val_t, (size_t size, std::align_val_t alignment), operator new(size, alignment))
NEW(_ZnamSt11align_val_t,
    (size_t size, std::align_val_t alignment), operator new[](size, alignment))

#define DELETE(name, parameters, size, call)                                                       \
  extern "C" void __lurcher_uninit_##name parameters {                                             \
    __lurcher_define(block, size);                                                                 \
    call;                                                                                          \
  }

DELETE(_ZdlPv, (void *block), malloc_usable_size(block), operator delete(block))
DELETE(_ZdaPv, (void *block), malloc_usable_size(block), operator delete[](block))
DELETE(_ZdlPvm, (void *block, size_t size), size, operator delete(block, size))
DELETE(_ZdaPvm, (void *block, size_t size), size, operator delete[](block, size))
