/* Records a program's nvJitLink calls. The dynamic loader runs it through LD_AUDIT (rtld-audit(7)).
 *
 * The loader asks an auditor about every binding, including those of dlsym on a handle, which a
 * preloaded library never sees. An auditor also adds no symbol that the program could find, and has
 * a C library of its own, so the program's errno and heap stay as they were.
 *
 * Every event is one line, appended with one write to the journal that journal.py reads. Bytes go
 * to files named by their hash. Calls take no lock and keep no descriptor, so threads, forks and
 * crashes need no care.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Every nvJitLink function takes at most five integers or pointers, so one type serves for all. */
typedef uintptr_t word;
typedef int (*function)(word, word, word, word, word);

enum call { CREATE, ADD_DATA, ADD_FILE, COMPLETE, DESTROY, CUBIN_SIZE, CUBIN, PTX_SIZE, LTOIR_SIZE };
static const char *const CALL_NAMES[] = {
    "nvJitLinkCreate",         "nvJitLinkAddData",          "nvJitLinkAddFile",
    "nvJitLinkComplete",       "nvJitLinkDestroy",          "nvJitLinkGetLinkedCubinSize",
    "nvJitLinkGetLinkedCubin", "nvJitLinkGetLinkedPtxSize", "nvJitLinkGetLinkedLTOIRSize",
};
enum { INPUT_PTX = 2, MOST_BYTES_BEYOND = 16, SMALLEST_PAGE = 4096 };

/* A program may hold several nvJitLinks, each with several versions of a function. */
struct binding {
    enum call call;
    function real;
    const char *library;
};

/* A stored file's name, "-" for a null pointer, or "!" if it could not be written. */
struct blob {
    char name[33];
};

static char spool[PATH_MAX - 128];
static unsigned long serials;
/* The getter of a cubin states no size, and asking for it would be a call of our own. */
static __thread struct {
    word handle;
    size_t size;
} last_sized;

static unsigned long next_serial(void) { return __atomic_add_fetch(&serials, 1, __ATOMIC_RELAXED); }

__attribute__((format(printf, 1, 2))) static void note(const char *format, ...) {
    char path[PATH_MAX], line[256];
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
static struct blob store_options(uint32_t count, const char *const *options) {
    size_t size = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (!options || !options[i])
            return store(NULL, 0);
        size += strlen(options[i]) + 1;
    }
    char *joined = scratch(size + 1), *end = joined;
    if (!joined)
        return (struct blob){"!"};
    for (uint32_t i = 0; i < count; i++)
        end = stpcpy(end, options[i]) + 1;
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

/* nvJitLink reads PTX up to a NUL, even past its size. Only the last page is sure to be mapped. */
static struct blob store_beyond(int type, const char *data, size_t size) {
    if (type != INPUT_PTX || !data || !size || memchr(data, 0, size))
        return store(NULL, 0);
    size_t room = -(word)(data + size) % SMALLEST_PAGE;
    size_t length = strnlen(data + size, room < MOST_BYTES_BEYOND ? room : MOST_BYTES_BEYOND);
    return store(length ? data + size : NULL, length);
}

static void note_call(const struct binding *to, unsigned long serial, const word *argument) {
    struct blob first = {"-"}, second = {"-"}, third = {"-"};
    word handle = argument[0];
    int type = 0;
    if (to->call == CREATE) {
        first = store_options(argument[1], (const char *const *)argument[2]);
        second = store_string(to->library);
    } else if (to->call == ADD_DATA) {
        type = argument[1];
        first = store((const void *)argument[2], argument[3]);
        second = store_string((const char *)argument[4]);
        third = store_beyond(type, (const char *)argument[2], argument[3]);
    } else if (to->call == ADD_FILE) {
        type = argument[1];
        first = store_file((const char *)argument[2]);
        second = store_string((const char *)argument[2]);
    } else if (to->call == DESTROY && handle) {
        handle = *(const word *)handle;
    }
    note("call %lu %s %lx %d %s %s %s\n", serial, CALL_NAMES[to->call], handle, type, first.name,
         second.name, third.name);
}

static int intercept(const struct binding *to, word a, word b, word c, word d, word e) {
    unsigned long serial = next_serial();
    /* Before the call, which may never return. */
    note_call(to, serial, (const word[]){a, b, c, d, e});
    int result = to->real(a, b, c, d, e);
    struct blob cubin = {"-"};
    if (to->call == CUBIN_SIZE && result == 0 && b) {
        last_sized.handle = a;
        last_sized.size = *(const size_t *)b;
    } else if (to->call == CUBIN && result == 0 && last_sized.handle == a) {
        cubin = store((const void *)b, last_sized.size);
    } else if (to->call == DESTROY) {
        last_sized.handle = 0;
    }
    word created = to->call == CREATE && a ? *(const word *)a : 0;
    note("return %lu %d %lx %s\n", serial, result, created, cubin.name);
    return result;
}

/* C has no closures, so each binding gets one of a fixed number of entry points. */
#define EIGHT(m, n) m(n##0) m(n##1) m(n##2) m(n##3) m(n##4) m(n##5) m(n##6) m(n##7)
#define SIXTY_FOUR(m, n) \
    EIGHT(m, n##0) EIGHT(m, n##1) EIGHT(m, n##2) EIGHT(m, n##3) \
    EIGHT(m, n##4) EIGHT(m, n##5) EIGHT(m, n##6) EIGHT(m, n##7)
#define EVERY_SLOT(m) SIXTY_FOUR(m, 00) SIXTY_FOUR(m, 01) SIXTY_FOUR(m, 02) SIXTY_FOUR(m, 03)
#define SLOTS 0400

static struct binding bindings[SLOTS];
static unsigned claimed;

#define DEFINE_ENTRY(slot) \
    static int entry_##slot(word a, word b, word c, word d, word e) { \
        return intercept(&bindings[slot], a, b, c, d, e); \
    }
#define LIST_ENTRY(slot) entry_##slot,
EVERY_SLOT(DEFINE_ENTRY)
static const function ENTRIES[SLOTS] = {EVERY_SLOT(LIST_ENTRY)};

static function entry_for(enum call call, function real, const char *library) {
    for (unsigned slot = 0; slot < SLOTS; slot++) {
        struct binding *known = &bindings[slot];
        if (__atomic_load_n(&known->real, __ATOMIC_ACQUIRE) == real && known->call == call &&
            strcmp(known->library, library) == 0)
            return ENTRIES[slot];
    }
    unsigned slot = __atomic_fetch_add(&claimed, 1, __ATOMIC_RELAXED);
    if (slot >= SLOTS) {
        note("full\n");
        return real;
    }
    bindings[slot].call = call;
    bindings[slot].library = library;
    __atomic_store_n(&bindings[slot].real, real, __ATOMIC_RELEASE);
    return ENTRIES[slot];
}

/* Whether `symbol` is `name`, or a versioned form of it such as __nvJitLinkCreate_12_4. */
static int stands_for(const char *symbol, const char *name) {
    if (strncmp(symbol, "__", 2) != 0)
        return strcmp(symbol, name) == 0;
    return strncmp(symbol + 2, name, strlen(name)) == 0 && symbol[2 + strlen(name)] == '_';
}

unsigned la_version(unsigned offered) {
    const char *folder = getenv("CONFORMANCE_CAPTURE_SPOOL");
    if (!folder || strlen(folder) >= sizeof spool)
        return 0; /* the loader drops this auditor without a word */
    strcpy(spool, folder);
    return offered < LAV_CURRENT ? offered : LAV_CURRENT;
}

/* The cookie of an nvJitLink is its path, and that of any other object is 0. */
unsigned la_objopen(struct link_map *object, Lmid_t namespace, uintptr_t *cookie) {
    (void)namespace;
    char path[PATH_MAX];
    *cookie = 0;
    if (!realpath(*object->l_name ? object->l_name : "/proc/self/exe", path))
        return LA_FLG_BINDFROM;
    note("load %s\n", store_string(path).name);
    if (!strstr(basename(object->l_name), "libnvJitLink") && !strstr(basename(path), "libnvJitLink"))
        return LA_FLG_BINDFROM;
    *cookie = (uintptr_t)strdup(path);
    return LA_FLG_BINDTO;
}

uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *from, uintptr_t *in,
                       unsigned *flags, const char *name) {
    (void)index, (void)from, (void)flags;
    for (unsigned call = 0; *in && call < sizeof CALL_NAMES / sizeof *CALL_NAMES; call++)
        if (stands_for(name, CALL_NAMES[call]))
            return (uintptr_t)entry_for(call, (function)symbol->st_value, (const char *)*in);
    return symbol->st_value;
}
