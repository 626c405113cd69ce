#include "base/platform.h"

#include "base/text.h"
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <link.h>
#include <sched.h>
#include <signal.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The same on every architecture, and newer than the oldest headers. An old kernel refuses them. */
enum { CALL_PIDFD_OPEN = 434, CALL_CLOSE_RANGE = 436 };

size_t fq_processors(void) {
  cpu_set_t set;
  return sched_getaffinity(0, sizeof set, &set) == 0 ? (size_t)CPU_COUNT(&set) : 1;
}

void fq_advise_huge_pages(void *start, size_t bytes) {
  enum { HUGE_PAGE = 1 << 21 };
  size_t skipped = -(uintptr_t)start & (HUGE_PAGE - 1);
  if (bytes >= 2 * (size_t)HUGE_PAGE)
    madvise((char *)start + skipped, (bytes - skipped) & ~(size_t)(HUGE_PAGE - 1), MADV_HUGEPAGE);
}

void *fq_map_pages(size_t bytes, bool shared) {
  void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                     (shared ? MAP_SHARED : MAP_PRIVATE) | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return pages == MAP_FAILED ? NULL : pages;
}

int fq_memory_file(void) {
  return memfd_create("fdnnuq", MFD_CLOEXEC);
}

int fq_reopen(int descriptor) {
  char link[64];
  fq_format(link, sizeof link, "/proc/self/fd/%d", descriptor);
  return open(link, O_RDWR | O_CLOEXEC);
}

static int set_lock(int descriptor, int command, short type, off_t start, off_t bytes) {
  struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = bytes};
  return (int)TEMP_FAILURE_RETRY(fcntl(descriptor, command, &lock));
}

int fq_lock_bytes(int descriptor, off_t start, off_t bytes, bool wait) {
  return set_lock(descriptor, wait ? F_OFD_SETLKW : F_OFD_SETLK, F_WRLCK, start, bytes);
}

int fq_unlock_bytes(int descriptor, off_t start, off_t bytes) {
  return set_lock(descriptor, F_OFD_SETLK, F_UNLCK, start, bytes);
}

int fq_copy_contents(int from, int to) {
  for (ssize_t moved; (moved = sendfile(to, from, NULL, 1 << 30));)
    if (moved < 0 && errno != EINTR)
      return -1;
  return 0;
}

void fq_drop_unwritten(FILE *stream) {
  __fpurge(stream);
}

/* The loader's record of the origin stays right after a change of directory, which a relative file
 * name would not. */
const char *fq_library_folder(char resolved[PATH_MAX]) {
  Dl_info info;
  struct link_map *map = NULL;
  char origin[PATH_MAX], path[PATH_MAX];
  if (!dladdr1(fq_process_listing, &info, (void **)&map, RTLD_DL_LINKMAP) ||
      !strchr(map->l_name, '/') || dlinfo(map, RTLD_DI_ORIGIN, origin))
    return NULL;
  fq_format(path, sizeof path, "%s%s", origin, strrchr(map->l_name, '/'));
  return realpath(path, resolved) ? dirname(resolved) : NULL;
}

/* readdir would take memory. */
static void close_listed(int listing, int first) {
  _Alignas(struct dirent64) char entries[4096];
  for (long bytes; (bytes = syscall(SYS_getdents64, listing, entries, sizeof entries)) > 0;)
    for (long at = 0; at < bytes;) {
      const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
      int descriptor = 0;
      for (const char *digit = entry->d_name; *digit >= '0' && *digit <= '9'; digit++)
        descriptor = 10 * descriptor + (*digit - '0');
      if (entry->d_name[0] != '.' && descriptor >= first && descriptor != listing)
        close(descriptor);
      at += entry->d_reclen;
    }
  close(listing);
}

void fq_close_from(int first) {
  if (syscall(CALL_CLOSE_RANGE, first, ~0U, 0) == 0)
    return;
  close(first); /* so that there is one to spare */
  int listing = open("/proc/self/fd", O_RDONLY | O_DIRECTORY);
  if (listing >= 0)
    close_listed(listing, first);
}

pid_t fq_bare_fork(void) {
  return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

void fq_die_with_parent(void) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
}

int fq_at_exit(void (*handler)(int status, void *unused)) {
  return on_exit(handler, NULL) ? -1 : 0;
}

int fq_process_descriptor(pid_t process) {
  return (int)syscall(CALL_PIDFD_OPEN, process, 0);
}

/* When one end of a pipe closes, the kernel signals the owner of the other. */
void fq_kill_at_close(const int pipe[2], pid_t group) {
  for (size_t i = 0; i < 2; i++) {
    fcntl(pipe[i], F_SETOWN, -group);
    fcntl(pipe[i], F_SETSIG, SIGKILL);
    fcntl(pipe[i], F_SETFL, group ? O_ASYNC : 0);
  }
}

/* A line reads "process (name) state parent group ...", and the name may hold anything. */
const char fq_process_listing[] =
    "cat /proc/[0-9]*/stat | "
    "awk '{ process = $1 } sub(/.*\\) /, \"\") { print process, $2, $3, $1 == \"Z\" }'";
