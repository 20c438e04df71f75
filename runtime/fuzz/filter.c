// The seccomp filter of a child that rewinds. It guards nothing: it only tells
// effects.c of the system calls that change the process.
#define _GNU_SOURCE
#include "fuzz/rewind.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

// These change nothing that lasts longer than it would after a fork, except the
// signal mask and new descriptors, which are reset after every run.
static const uint16_t harmless[] = {
    SYS_read,
    SYS_write,
    SYS_open,
    SYS_openat,
    SYS_creat,
    SYS_lseek,
    SYS_pread64,
    SYS_pwrite64,
    SYS_readv,
    SYS_writev,
    SYS_preadv,
    SYS_pwritev,
    SYS_sendfile,
    SYS_copy_file_range,
    SYS_stat64,
    SYS_fstat64,
    SYS_lstat64,
    SYS_fstatat64,
    SYS_statx,
    SYS_statfs,
    SYS_fstatfs,
    SYS_access,
    SYS_faccessat,
    SYS_faccessat2,
    SYS_readlink,
    SYS_readlinkat,
    SYS_getdents64,
    SYS_getcwd,
    SYS_getxattr,
    SYS_lgetxattr,
    SYS_fgetxattr,
    SYS_ioctl,
    SYS_fcntl,
    SYS_flock,
    SYS_fsync,
    SYS_fdatasync,
    SYS_msync,
    SYS_truncate,
    SYS_ftruncate,
    SYS_fallocate,
    SYS_fadvise64,
    SYS_unlink,
    SYS_unlinkat,
    SYS_rename,
    SYS_renameat,
    SYS_renameat2,
    SYS_mkdir,
    SYS_mkdirat,
    SYS_rmdir,
    SYS_link,
    SYS_linkat,
    SYS_symlink,
    SYS_symlinkat,
    SYS_chmod,
    SYS_fchmod,
    SYS_fchmodat,
    SYS_chown,
    SYS_fchown,
    SYS_fchownat,
    SYS_utimensat,
    SYS_fspick,
    SYS_fsconfig,
    SYS_dup,
    SYS_pipe,
    SYS_pipe2,
    SYS_memfd_create,
    SYS_socket,
    SYS_connect,
    SYS_socketpair,
    SYS_getsockopt,
    SYS_setsockopt,
    SYS_getsockname,
    SYS_getpeername,
    SYS_sendto,
    SYS_sendmsg,
    SYS_recvfrom,
    SYS_recvmsg,
    SYS_shutdown,
    SYS_poll,
    SYS_ppoll,
    SYS_select,
    SYS_pselect6,
    SYS_futex,
    SYS_sched_yield,
    SYS_sched_getaffinity,
    SYS_nanosleep,
    SYS_clock_nanosleep,
    SYS_restart_syscall,
    SYS_clock_gettime,
    SYS_clock_getres,
    SYS_gettimeofday,
    SYS_time,
    SYS_times,
    SYS_getrusage,
    SYS_sysinfo,
    SYS_uname,
    SYS_getrandom,
    SYS_getpid,
    SYS_getppid,
    SYS_gettid,
    SYS_getuid,
    SYS_geteuid,
    SYS_getgid,
    SYS_getegid,
    SYS_getgroups,
    SYS_getresuid,
    SYS_getresgid,
    SYS_getpgrp,
    SYS_getpgid,
    SYS_getsid,
    SYS_getpriority,
    SYS_getcpu,
    SYS_rt_sigprocmask,
    SYS_rt_sigreturn,
    SYS_kill,
    SYS_tgkill,
    OWN_HARMLESS_CALLS,
};

extern const char __lurcher_untrapped_end[] __attribute__((visibility("hidden")));

__attribute__((naked)) long __lurcher_untrapped(long number, const long arguments[6]) {
  __asm__(UNTRAPPED_CODE);
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define SKIP(test, value, if_true, if_false)                                                       \
  BPF_JUMP(BPF_JMP | (test) | BPF_K, value, if_true, if_false)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)

enum { HARMLESS = sizeof harmless / sizeof *harmless, MAX_CODE = HARMLESS + 256 };

#define APPEND(program, ...)                                                                       \
  append(program, (struct sock_filter[]){__VA_ARGS__},                                             \
         sizeof(struct sock_filter[]){__VA_ARGS__} / sizeof(struct sock_filter))

static void append(struct sock_fprog *program, const struct sock_filter *code, size_t count) {
  for (size_t i = 0; i < count; i++)
    program->filter[program->len++] = code[i];
}

static void allow_with_argument(struct sock_fprog *program, uint32_t call, uint32_t first) {
  APPEND(program, LOAD(nr), SKIP(BPF_JEQ, call, 0, 3), LOAD(args[0]), SKIP(BPF_JEQ, first, 0, 1),
         RETURN(SECCOMP_RET_ALLOW));
}

// Tools give up privileges that they do not have, as in setuid(getuid()).
static void allow_same_id(struct sock_fprog *program, uint32_t set, long get) {
  uint32_t real = 0, effective = 1, saved = 2;
  SYS(get, &real, &effective, &saved);
  if (real == effective && real == saved)
    allow_with_argument(program, set, real);
}

bool __lurcher_filter_install(uint32_t first_free, uint32_t free_actions) {
  struct sock_filter code[MAX_CODE];
  struct sock_fprog program = {0, code};
  APPEND(&program, LOAD(arch), SKIP(BPF_JEQ, SYSTEM_CALL_ARCHITECTURE, 1, 0),
         RETURN(SECCOMP_RET_TRAP), LOAD(nr));
  // The kernel caches the verdicts that depend on the call's number alone.
  for (int i = 0; i < HARMLESS; i++)
    APPEND(&program, SKIP(BPF_JEQ, harmless[i], (uint8_t)(HARMLESS + 5 - i), 0));
  // Closing a descriptor that the run opened, or a call of our own.
  APPEND(&program, SKIP(BPF_JEQ, SYS_close, 0, 3), LOAD(args[0]), SKIP(BPF_JGE, SAVED_STDIN, 1, 0),
         SKIP(BPF_JGE, first_free, 2, 0), LOAD(instruction_pointer),
         SKIP(BPF_JEQ, (uint32_t)(uintptr_t)__lurcher_untrapped_end, 0, 1),
         RETURN(SECCOMP_RET_ALLOW));
  allow_same_id(&program, SYS_setuid, SYS_getresuid);
  allow_same_id(&program, SYS_setgid, SYS_getresgid);
  for (; free_actions; free_actions &= free_actions - 1)
    allow_with_argument(&program, SYS_rt_sigaction, (uint32_t)__builtin_ctz(free_actions) + 1);
  APPEND(&program, RETURN(SECCOMP_RET_TRAP));
  return SYS(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1) == 0 &&
         SYS(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program) == 0;
}
