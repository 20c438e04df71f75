/* These models are plain C, traced like the program. Their calls are redirected to
 * models too; REAL(f) is the library's own f. */
#ifndef LURCHER_LIBC_MODEL_H
#define LURCHER_LIBC_MODEL_H

#define MODEL(name) __lurcher_model_##name
#define REAL(name) __lurcher_real_##name

#endif
