/* What POSIX does not offer. linux.c has all of it, for glibc 2.28 and later, and a port to another
 * system writes that one file again. Unless it says otherwise, a call fails with -1 and errno. */
#ifndef FQ_BASE_PLATFORM_H
#define FQ_BASE_PLATFORM_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

/* The processors that this thread may run on. */
size_t fq_processors(void);

/* Page faults can be half the cost of filling a large block. This is only advice. */
void fq_advise_huge_pages(void *start, size_t bytes);

/* Zeroed pages that cost nothing until touched, and that forks share if asked. NULL on failure. */
void *fq_map_pages(size_t bytes, bool shared);

/* The descriptor of an empty file that has no name. */
int fq_memory_file(void);

/* Opens the same file again, to read and write, with locks of its own. */
int fq_reopen(int descriptor);

/* Locks that belong to the open file, not the process, and so also keep two threads apart. A lock
 * that is taken gives EAGAIN or EACCES, unless `wait`. */
int fq_lock_bytes(int descriptor, off_t start, off_t bytes, bool wait);
int fq_unlock_bytes(int descriptor, off_t start, off_t bytes);

/* Appends what is left of one file to another. */
int fq_copy_contents(int from, int to);

/* Forgets what a stream has not yet written. */
void fq_drop_unwritten(FILE *stream);

/* The folder of the shared library that holds this code, with links resolved, or NULL. */
const char *fq_library_folder(char resolved[PATH_MAX]);

/* Closes every descriptor from `first` on. Safe after any fork. */
void fq_close_from(int first);

/* A fork that runs none of the host's handlers. The child may take no lock and no memory. */
pid_t fq_bare_fork(void);

/* Has this process killed when the thread that forked it ends. */
void fq_die_with_parent(void);

/* As atexit, but the handler sees the exit status. */
int fq_at_exit(void (*handler)(int status, void *unused));

/* A descriptor that becomes readable when the process ends, if the kernel has such things. */
int fq_process_descriptor(pid_t process);

/* Has the kernel kill a process group when either end of the pipe closes, as both do when this
 * process dies, however it dies. A group of 0 undoes that. */
void fq_kill_at_close(const int pipe[2], pid_t group);

/* A shell command that prints "process parent group ended" for every process, where `ended` is 1
 * for a zombie and otherwise 0. */
extern const char fq_process_listing[];

#endif
