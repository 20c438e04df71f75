// Stands in for a fork server: runs $WATCH_PROGRAM with its output in $WATCH_OUTPUT, and
// appends to $WATCH_REPORT the input's path and then the VmHWM, in KiB, of each
// process as it exits. Only ptrace can read that at the last moment.
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static long read_field(const char *path_format, long number, const char *line_format) {
  char line[256];
  snprintf(line, sizeof line, path_format, number);
  FILE *file = fopen(line, "r");
  long value = -1;
  while (file && value < 0 && fgets(line, sizeof line, file))
    sscanf(line, line_format, &value);
  if (file)
    fclose(file);
  return value;
}

// In a namespace of processes, /proc knows a process by another number.
static void report_peak(int report, pid_t process) {
  int handle = (int)syscall(SYS_pidfd_open, process, 0);
  long outer = read_field("/proc/self/fdinfo/%ld", handle, "Pid: %ld");
  close(handle);
  dprintf(report, "%ld\n", read_field("/proc/%ld/status", outer, "VmHWM: %ld"));
}

int main(int argc, char **argv) {
  (void)argc;
  int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, status;
  int report = open(getenv("WATCH_REPORT"), flags, 0600);
  dprintf(report, "%s\n", getenv("LURCHER_INPUT"));
  pid_t server = fork();
  if (server == 0) {
    dup2(open(getenv("WATCH_OUTPUT"), flags, 0600), STDOUT_FILENO);
    if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0)
      execv(getenv("WATCH_PROGRAM"), argv);
    perror("watch");
    return 1;
  }
  if (waitpid(server, &status, 0) != server || !WIFSTOPPED(status))
    return 1;
  ptrace(PTRACE_SETOPTIONS, server, 0,
         PTRACE_O_TRACEFORK | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT | PTRACE_O_EXITKILL);
  ptrace(PTRACE_CONT, server, 0, 0);
  for (pid_t process; (process = waitpid(-1, &status, __WALL)) > 0;) {
    if (!WIFSTOPPED(status))
      continue;
    int event = status >> 16, signal = WSTOPSIG(status);
    if (event == PTRACE_EVENT_EXIT && process != server)
      report_peak(report, process);
    ptrace(PTRACE_CONT, process, 0, event || signal == SIGSTOP ? 0 : signal);
  }
  return 0;
}
