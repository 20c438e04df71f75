/* Models of operator new and delete, by their mangled names. They have a folder of
 * their own because only a C++ program can link them. */
#include "trace/models/model.h"

/* The size is recorded before the call, which may throw. */
#define NEW(name, parameters, arguments)                                                           \
  void *name parameters;                                                                           \
  void *MODEL(name) parameters {                                                                   \
    ENTER(name);                                                                                   \
    lurcher_value wanted = ARGUMENT(0, size);                                                      \
    lurcher_allocation(wanted);                                                                    \
    return lurcher_new_block(name arguments, wanted);                                              \
  }
#define NEW_FORMS(new)                                                                             \
  NEW(WITH_SIZE_TYPE(new, ), (size_t size), (size))                                                \
  NEW(WITH_SIZE_TYPE(new, RKSt9nothrow_t), (size_t size, void *tag), (size, tag))                  \
  NEW(WITH_SIZE_TYPE(new, St11align_val_t), (size_t size, size_t alignment), (size, alignment))

NEW_FORMS(_Znw)
NEW_FORMS(_Zna)

#define DELETE(name, parameters, arguments)                                                        \
  void name parameters;                                                                            \
  void MODEL(name) parameters {                                                                    \
    ENTER(name);                                                                                   \
    lurcher_end_block(block);                                                                      \
    name arguments;                                                                                \
  }
#define DELETE_FORMS(delete)                                                                       \
  DELETE(delete##Pv, (void *block), (block))                                                       \
  DELETE(WITH_SIZE_TYPE(delete##Pv, ), (void *block, size_t size), (block, size))                  \
  DELETE(delete##PvSt11align_val_t, (void *block, size_t to), (block, to))                         \
  DELETE(WITH_SIZE_TYPE(delete##Pv, St11align_val_t), (void *block, size_t size, size_t to),       \
         (block, size, to))

DELETE_FORMS(_Zdl)
DELETE_FORMS(_Zda)
