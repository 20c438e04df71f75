// Stands in for operators new and delete in instrumented code, as library.c does for malloc.
#include <malloc.h>
#include <new>

extern "C" {
#include "uninit/uninit.h"
}

// Before version 19, clang declares these only on request.
void operator delete(void *, size_t) noexcept;
void operator delete[](void *, size_t) noexcept;

#define STAND_IN(name) __lurcher_uninit_##name

#define NEW(name, parameters, call)                                                                \
  extern "C" void *STAND_IN(name) parameters {                                                     \
    void *block = call;                                                                            \
    __lurcher_fresh_block(block, 0, size, CALLER);                                                 \
    return block;                                                                                  \
  }

NEW(WITH_SIZE_TYPE(_Znw, ), (size_t size), operator new(size))
NEW(WITH_SIZE_TYPE(_Zna, ), (size_t size), operator new[](size))
NEW(WITH_SIZE_TYPE(_Znw, RKSt9nothrow_t), (size_t size), operator new(size, std::nothrow))
NEW(WITH_SIZE_TYPE(_Zna, RKSt9nothrow_t), (size_t size), operator new[](size, std::nothrow))
NEW(WITH_SIZE_TYPE(_Znw, St11align_val_t),
    (size_t size, std::align_val_t alignment), operator new(size, alignment))
NEW(WITH_SIZE_TYPE(_Zna, St11align_val_t),
    (size_t size, std::align_val_t alignment), operator new[](size, alignment))

#define DELETE(name, parameters, size, call)                                                       \
  extern "C" void STAND_IN(name) parameters {                                                      \
    __lurcher_define(block, size);                                                                 \
    call;                                                                                          \
  }

DELETE(_ZdlPv, (void *block), malloc_usable_size(block), operator delete(block))
DELETE(_ZdaPv, (void *block), malloc_usable_size(block), operator delete[](block))
DELETE(WITH_SIZE_TYPE(_ZdlPv, ), (void *block, size_t size), size, operator delete(block, size))
DELETE(WITH_SIZE_TYPE(_ZdaPv, ), (void *block, size_t size), size, operator delete[](block, size))
