/* The folder in which the recorder leaves what it sees, for journal.py to read.
 *
 * Every event is one line, appended to the journal with one write. Bytes go to files named by their
 * hash. Nothing here takes a lock or keeps a descriptor, so threads, forks and crashes need no care.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef uintptr_t word;
enum { MOST_BYTES_BEYOND = 16, SMALLEST_PAGE = 4096 };

/* A stored file's name, "-" for a null pointer, or "!" if it could not be written. */
struct blob {
    char name[33];
};

static char spool[PATH_MAX - 128];
static unsigned long serials;

static unsigned long next_serial(void) { return __atomic_add_fetch(&serials, 1, __ATOMIC_RELAXED); }

__attribute__((format(printf, 1, 2))) static void note(const char *format, ...) {
    char path[PATH_MAX], line[512];
    va_list arguments;
    va_start(arguments, format);
    int length = snprintf(line, sizeof line, "%d ", getpid());
    length += vsnprintf(line + length, sizeof line - length, format, arguments);
    va_end(arguments);
    snprintf(path, sizeof path, "%s/journal", spool);
    int file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (file < 0)
        return;
    /* A line that is cut short shows as such to the reader. */
    ssize_t written = write(file, line, length);
    (void)written;
    close(file);
}

static int write_file(const char *path, const char *data, size_t size) {
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file < 0)
        return 0;
    for (ssize_t written; size && (written = write(file, data, size)) > 0; size -= written)
        data += written;
    return close(file) == 0 && size == 0;
}

static struct blob store(const void *data, size_t size) {
    if (!data)
        return (struct blob){"-"};
    /* 128-bit FNV-1a: a program that links the same library many times stores it once. */
    unsigned __int128 hash = (unsigned __int128)0x6c62272e07bb0142 << 64 | 0x62b821756295c58d;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * ((unsigned __int128)1 << 88 | 0x13b);

    struct blob blob;
    char path[PATH_MAX], draft[PATH_MAX];
    snprintf(blob.name, sizeof blob.name, "%016lx%016lx", (word)(hash >> 64), (word)hash);
    snprintf(path, sizeof path, "%s/%s", spool, blob.name);
    if (access(path, F_OK) == 0)
        return blob;
    snprintf(draft, sizeof draft, "%s/draft-%d-%lu", spool, getpid(), next_serial());
    return write_file(draft, data, size) && rename(draft, path) == 0 ? blob : (struct blob){"!"};
}

static struct blob store_string(const char *text) { return store(text, text ? strlen(text) : 0); }

static void *scratch(size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

/* The strings one after another, each with its NUL. */
static struct blob store_strings(uint32_t count, const char *const *strings) {
    size_t size = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (!strings || !strings[i])
            return store(NULL, 0);
        size += strlen(strings[i]) + 1;
    }
    char *joined = scratch(size + 1), *end = joined;
    if (!joined)
        return (struct blob){"!"};
    for (uint32_t i = 0; i < count; i++)
        end = stpcpy(end, strings[i]) + 1;
    struct blob blob = store(joined, size);
    munmap(joined, size + 1);
    return blob;
}

static struct blob store_file(const char *path) {
    struct stat status;
    if (!path || stat(path, &status) != 0)
        return store(NULL, 0);
    if (!S_ISREG(status.st_mode)) /* reading a pipe would take the data from the linker */
        return (struct blob){"!"};
    if (status.st_size == 0)
        return store("", 0);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return store(NULL, 0);
    void *data = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (data == MAP_FAILED)
        return (struct blob){"!"};
    struct blob blob = store(data, status.st_size);
    munmap(data, status.st_size);
    return blob;
}

/* Linkers read PTX up to a NUL, even past its size. Only the last page is sure to be mapped. */
static struct blob store_beyond(const char *data, size_t size) {
    if (!data || !size || memchr(data, 0, size))
        return store(NULL, 0);
    size_t room = -(word)(data + size) % SMALLEST_PAGE;
    size_t length = strnlen(data + size, room < MOST_BYTES_BEYOND ? room : MOST_BYTES_BEYOND);
    return store(length ? data + size : NULL, length);
}
