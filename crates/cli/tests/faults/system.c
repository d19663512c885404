// Stands between Porcini and the C library, and fails the calls that a test program asks it to.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

static atomic_long allocations_left, least_bytes, code_left = -1, refusals, stalled, units;
static atomic_bool is_stalling, refuses_threads;

// Fails the nth allocation from now, of those that have at least this size. Zero fails none.
void fail_allocation(long n, long bytes) {
  least_bytes = bytes;
  allocations_left = n;
}

// Lets only this many more units of code become executable. A negative number is no limit.
void limit_code(long more) { code_left = more; }

// Holds up each compilation just before its end, or lets them go on.
void stall_compiler(_Bool stalls) { is_stalling = stalls; }

void refuse_threads(void) { refuses_threads = 1; }

// How many calls have been failed, how many are held up, and how many units have become executable.
long count_refusals(void) { return refusals; }
long count_stalled(void) { return stalled; }
long count_units(void) { return units; }

static _Bool refuse(void) {
  refusals++;
  errno = ENOMEM;
  return 1;
}

static _Bool is_refused(size_t bytes) {
  return allocations_left > 0 && bytes >= (size_t)least_bytes && --allocations_left == 0 && refuse();
}

void *malloc(size_t bytes) { return is_refused(bytes) ? NULL : __libc_malloc(bytes); }
void *calloc(size_t n, size_t each) { return is_refused(n * each) ? NULL : __libc_calloc(n, each); }
void *realloc(void *old, size_t bytes) { return is_refused(bytes) ? NULL : __libc_realloc(old, bytes); }

int posix_memalign(void **result, size_t alignment, size_t bytes) {
  *result = is_refused(bytes) ? NULL : __libc_memalign(alignment, bytes);
  return *result ? 0 : ENOMEM;
}

int mprotect(void *start, size_t bytes, int protection) {
  if (protection & PROT_EXEC) {
    for (stalled++; is_stalling;) usleep(100);
    stalled--;
    if (code_left == 0 && refuse()) return -1;
    if (code_left > 0) code_left--;
    units++;
  }
  return syscall(SYS_mprotect, start, bytes, protection);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *options, void *(*run)(void *), void *argument) {
  __typeof__(pthread_create) *create = dlsym(RTLD_NEXT, "pthread_create");
  return refuses_threads && refuse() ? EAGAIN : create(thread, options, run, argument);
}
