// Each capital letter of an input makes one mistake, and each small one does
// something that only looks like one.
#define _GNU_SOURCE
#include <err.h>
#include <pthread.h>
#include <sanitizer/lsan_interface.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#pragma weak __lsan_disable
#pragma weak __lsan_enable
#pragma weak __lsan_ignore_object

struct node {
  struct node *next, *parent;
  char *name;
};

static void *volatile seen;
static struct node *cache;
static _Thread_local char *own;
static char *inside, *from_start, *latest;
static jmp_buf escape;
static int calls;
static volatile int busy, broken;

__attribute__((constructor)) static void start(void) { from_start = malloc(7); } // from the start

__attribute__((noinline)) static void use(void *block) {
  seen = block;
  seen = NULL;
}

static struct node *new_node(struct node *next) {
  struct node *node = calloc(1, sizeof *node);
  if (!node)
    return NULL;
  node->next = next;
  return node;
}

static char *copy_unless(char refused) {
  char *copy = strdup("F"); // early return
  use(copy);
  if (copy[0] == refused)
    return NULL;
  return copy;
}

static void lose_cycle(void) {
  struct node *root = new_node(NULL); // cycle
  root->next = new_node(NULL);
  root->next->parent = root;
  root->next->name = strdup("leaf");
  use(root);
}

static void keep_if(int wanted) {
  struct node *node = new_node(cache); // kept or lost
  use(node);
  if (wanted)
    cache = node;
}

static void *lose_in_thread(void *unused) {
  own = malloc(24); // thread
  return unused;
}

static void *hold_for_ever(void *ready) {
  char *block = malloc(9);
  write(*(int *)ready, "", 1);
  for (;;)
    use(block), pause();
}

static void jump_away(void) {
  struct node local = {.name = malloc(5)}; // jump
  use(&local);
  longjmp(escape, 1);
}

__attribute__((noinline)) static void descend(void) {
  volatile char room[512] = {0};
  jump_away();
}

static void *exit_in_thread(void *unused) {
  exit(0); // exit in a thread
}

static void in_thread(void *(*work)(void *)) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  pthread_join(thread, NULL);
}

static void make_mistake(char *at, size_t left) {
  char *text;
  switch (*at) {
  case 'A':
    use(new_node(new_node(NULL))); // list
    break;
  case 'B':
    use(new_node(NULL)); // other caller
    break;
  case 'C':
    lose_cycle();
    break;
  case 'D':
    use(from_start);
    from_start = NULL;
    break;
  case 'E':
    exit(3); // exit
  case 'F':
    free(copy_unless('F'));
    break;
  case 'G':
    errx(1, "no"); // errx
  case 'H':
    use(text = malloc(left > 1 ? (size_t)(uint8_t)at[1] << 44 : 1)); // huge
    free(text);
    break;
  case 'I':
    in_thread(exit_in_thread);
    break;
  case 'J':
    if (!setjmp(escape))
      descend();
    break;
  case 'K':
    _exit(0); // _exit
  case 'L':
    asprintf(&text, "%d", 5); // library
    use(text);
    break;
  case 'O':
    latest = strdup("overwritten by the next"); // second time
    break;
  case 'P':
  case 'p':
    keep_if(*at == 'p');
    break;
  case 'T':
    in_thread(lose_in_thread);
    break;
  case 'U':
    busy = 1;
    exit(1);
  case 'V':
    broken = 1;
    exit(2);
  case 'W':
    if (broken)
      abort();
    *at = 0; // store
    break;
  case 'X':
    memset(at, '.', left); // fill
    break;
  }
}

static void look_wrong(char *at) {
  static pthread_key_t key;
  static void **mapped;
  pthread_t thread;
  int ends[2];
  switch (*at) {
  case 'c':
    if (calls++ < 1000)
      cache = new_node(cache);
    break;
  case 'd':
    if (!__lsan_disable)
      break;
    __lsan_disable();
    use(malloc(3));
    __lsan_enable();
    __lsan_ignore_object(malloc(4));
    break;
  case 'f':
    if (fork() == 0)
      exit(0);
    wait(NULL);
    break;
  case 'h':
    pipe(ends);
    pthread_create(&thread, NULL, hold_for_ever, &ends[1]);
    read(ends[0], &thread, 1);
    break;
  case 'i':
    inside = inside ? inside : (char *)malloc(64) + 40;
    own = own ? own : malloc(0);
    break;
  case 'k':
    pthread_key_create(&key, NULL);
    pthread_setspecific(key, malloc(6));
    break;
  case 'm':
    mapped = mmap(NULL, 1ul << 30, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    mapped[100000] = malloc(8);
    break;
  case 'r':
    *(volatile char *)at = 0;
    *(volatile char *)at = 'r';
    break;
  case 's':
    setenv("LEAKY", "yes", 1);
    use(fopen("/dev/null", "r"));
    break;
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  for (size_t i = 0; i < size && !busy; i++) {
    make_mistake((char *)data + i, size - i);
    look_wrong((char *)data + i);
  }
  return 0;
}

#ifdef MAIN
static char *freed_at_exit;

__attribute__((destructor)) static void end(void) { free(freed_at_exit); }

int main(void) {
  freed_at_exit = malloc(1);
  uint8_t *data = malloc(64); // main's own
  ssize_t size = read(0, data, 64);
  LLVMFuzzerTestOneInput(data, size);
  if (size == 0 || data[0] != 'M')
    free(data);
  return 0;
}
#endif
