/* Records a program's calls to nvJitLink, cuLink, NVRTC and libNVVM.
 *
 * The dynamic loader runs it through LD_AUDIT (rtld-audit(7)), and shows it each library before the
 * program can use that. An auditor adds no symbol that the program could find, and has a C library
 * of its own, so the program's errno and heap stay as they were.
 */
#define _GNU_SOURCE
#include "spool.h"

#include "exports.h"

/* Every function takes at most eight integers or pointers, so one type serves for all. */
enum { MOST_ARGUMENTS = 8 };
typedef word (*function)(word, word, word, word, word, word, word, word);

enum argument {
    IGNORED,
    HANDLE, HANDLE_OUT, HANDLE_TO_DESTROY,
    TYPE, NAME, PATH, SOURCE,
    DATA, /* its size follows */
    COUNT, OPTIONS, HEADERS, HEADER_NAMES, JIT_KEYS, JIT_VALUES, /* arrays of COUNT items */
    SIZE_OUT, BUFFER_OUT,
    IMAGE_OUT, /* a pointer to its size follows */
    SYMBOL_TO_FIND, /* a pointer to its address follows */
    FILE_TO_OPEN,
};

static const struct signature {
    const char *name;
    enum argument arguments[MOST_ARGUMENTS];
} SIGNATURES[] = {
    {"nvJitLinkCreate", {HANDLE_OUT, COUNT, OPTIONS}},
    {"nvJitLinkAddData", {HANDLE, TYPE, DATA, IGNORED, NAME}},
    {"nvJitLinkAddFile", {HANDLE, TYPE, PATH}},
    {"nvJitLinkComplete", {HANDLE}},
    {"nvJitLinkGetLinkedCubinSize", {HANDLE, SIZE_OUT}},
    {"nvJitLinkGetLinkedCubin", {HANDLE, BUFFER_OUT}},
    {"nvJitLinkGetLinkedPtxSize", {HANDLE}},
    {"nvJitLinkGetLinkedLTOIRSize", {HANDLE}},
    {"nvJitLinkDestroy", {HANDLE_TO_DESTROY}},

    {"cuGetProcAddress", {SYMBOL_TO_FIND}},
    {"cuLinkCreate", {COUNT, JIT_KEYS, JIT_VALUES, HANDLE_OUT}},
    {"cuLinkAddData", {HANDLE, TYPE, DATA, IGNORED, NAME, COUNT, JIT_KEYS, JIT_VALUES}},
    {"cuLinkAddFile", {HANDLE, TYPE, PATH, COUNT, JIT_KEYS, JIT_VALUES}},
    {"cuLinkComplete", {HANDLE, IMAGE_OUT}},
    {"cuLinkDestroy", {HANDLE}},

    {"nvrtcCreateProgram", {HANDLE_OUT, SOURCE, NAME, COUNT, HEADERS, HEADER_NAMES}},
    {"nvrtcAddNameExpression", {HANDLE, NAME}},
    {"nvrtcCompileProgram", {HANDLE, COUNT, OPTIONS}},
    {"nvrtcGetPTXSize", {HANDLE, SIZE_OUT}},
    {"nvrtcGetPTX", {HANDLE, BUFFER_OUT}},
    {"nvrtcGetCUBINSize", {HANDLE, SIZE_OUT}},
    {"nvrtcGetCUBIN", {HANDLE, BUFFER_OUT}},
    {"nvrtcGetLTOIRSize", {HANDLE, SIZE_OUT}},
    {"nvrtcGetLTOIR", {HANDLE, BUFFER_OUT}},
    {"nvrtcGetNVVMSize", {HANDLE, SIZE_OUT}},
    {"nvrtcGetNVVM", {HANDLE, BUFFER_OUT}},

    {"nvvmIRVersion", {IGNORED}},
    {"nvvmCreateProgram", {HANDLE_OUT}},
    {"nvvmAddModuleToProgram", {HANDLE, DATA, IGNORED, NAME}},
    {"nvvmLazyAddModuleToProgram", {HANDLE, DATA, IGNORED, NAME}},
    {"nvvmVerifyProgram", {HANDLE, COUNT, OPTIONS}},
    {"nvvmCompileProgram", {HANDLE, COUNT, OPTIONS}},
    {"nvvmGetCompiledResultSize", {HANDLE, SIZE_OUT}},
    {"nvvmGetCompiledResult", {HANDLE, BUFFER_OUT}},
};
/* How NVRTC reads a header, which may be gone or changed when the program has ended. */
static const struct signature FOPEN = {"fopen", {FILE_TO_OPEN}};
static const char *const LIBRARIES[] = {"libnvJitLink", "libcuda.so", "libnvrtc", "libnvvm"};

/* A program may hold several builds of a library, each with several versions of a function. */
struct binding {
    const struct signature *signature;
    function real;
    const char *library;
};

/* Calls that a library makes, to itself or to another, are not the program's. */
static __thread int inside_library;
/* A getter states no size, and asking for it would be a call of our own. */
enum { KEPT_SIZES = 4 };
static __thread struct size {
    const struct signature *getter;
    word handle;
    size_t bytes;
} sizes[KEPT_SIZES];

static word redirected(const char *symbol, word address, const char *library);

static char *field(char *end, const char *key, struct blob blob) {
    return end + sprintf(end, " %s=%s", key, blob.name);
}

static struct blob number(word value) {
    struct blob text;
    sprintf(text.name, "%lu", value);
    return text;
}

static struct blob store_folder(void) {
    char folder[PATH_MAX];
    return store_string(getcwd(folder, sizeof folder));
}

static void note_call(const struct binding *to, unsigned long serial, const word *values) {
    char fields[384], *end = field(fields, "library", store_string(to->library));
    uint32_t count = 0;
    for (int i = 0; i < MOST_ARGUMENTS; i++) {
        const void *pointer = (const void *)values[i];
        switch (to->signature->arguments[i]) {
        case HANDLE: end = field(end, "handle", number(values[i])); break;
        case HANDLE_TO_DESTROY:
            end = field(end, "handle", number(pointer ? *(const word *)pointer : 0));
            break;
        case TYPE: end = field(end, "type", number((uint32_t)values[i])); break;
        case NAME: end = field(end, "name", store_string(pointer)); break;
        case SOURCE: end = field(end, "data", store_string(pointer)); break;
        case PATH:
            end = field(field(end, "data", store_file(pointer)), "name", store_string(pointer));
            break;
        case DATA:
            end = field(end, "data", store(pointer, values[i + 1]));
            end = field(end, "beyond", store_beyond(pointer, values[i + 1]));
            break;
        case COUNT: count = (int)values[i] < 0 ? 0 : values[i]; break;
        case OPTIONS:
            end = field(end, "options", store_strings(count, pointer));
            end = field(end, "folder", store_folder());
            break;
        case HEADERS: end = field(end, "headers", store_strings(count, pointer)); break;
        case HEADER_NAMES: end = field(end, "header_names", store_strings(count, pointer)); break;
        case JIT_KEYS: end = field(end, "keys", store(pointer, count * sizeof(int))); break;
        case JIT_VALUES: end = field(end, "values", store(pointer, count * sizeof(word))); break;
        default: break;
        }
    }
    note("call %lu %s%s\n", serial, to->signature->name, fields);
}

static void remember_size(struct size newest) {
    memmove(sizes + 1, sizes, sizeof sizes - sizeof *sizes);
    sizes[0] = newest;
}

static struct blob store_output(const struct signature *getter, word handle, const void *buffer) {
    for (struct size *size = sizes; size < sizes + KEPT_SIZES; size++)
        if (size->getter == getter && size->handle == handle) {
            size->getter = NULL; /* a later handle may have the same address */
            return store(buffer, size->bytes);
        }
    return store(NULL, 0);
}

static void note_return(const struct binding *to, unsigned long serial, const word *values,
                        int result) {
    char fields[128] = "", *end = fields;
    for (int i = 0; i < MOST_ARGUMENTS; i++) {
        const word *out = (const word *)values[i];
        enum argument argument = out ? to->signature->arguments[i] : IGNORED;
        if (argument == HANDLE_OUT) /* nvJitLink leaves one even when it refuses */
            end = field(end, "handle", number(*out));
        else if (argument == SIZE_OUT && result == 0) /* its getter is the next signature */
            remember_size((struct size){to->signature + 1, values[0], *out});
        else if (argument == BUFFER_OUT && result == 0)
            end = field(end, "output", store_output(to->signature, values[0], out));
        else if (argument == IMAGE_OUT && result == 0 && values[i + 1])
            end = field(end, "output", store((const void *)*out, *(const size_t *)values[i + 1]));
    }
    note("return %lu %d%s\n", serial, result, fields);
}

static word forward(const struct binding *to, const word *v) {
    return to->real(v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]);
}

static word find_symbol(const struct binding *to, const word *values) {
    word result = forward(to, values), *address = (word *)values[1];
    if ((int)result == 0 && values[0] && address && *address)
        *address = redirected((const char *)values[0], *address, to->library);
    return result;
}

static word open_file(const struct binding *to, const word *values) {
    word file = forward(to, values);
    const char *path = (const char *)values[0], *mode = (const char *)values[1];
    if (file && *mode == 'r' && strncmp(path, "/proc/", 6) && strncmp(path, "/sys/", 5))
        note("read %s %s\n", store_string(path).name, store_file(path).name);
    return file;
}

__attribute__((noinline)) static word intercept(const struct binding *to, const word *values) {
    if (to->signature->arguments[0] == SYMBOL_TO_FIND)
        return find_symbol(to, values);
    if (to->signature->arguments[0] == FILE_TO_OPEN)
        return open_file(to, values);
    if (inside_library)
        return forward(to, values);
    unsigned long serial = next_serial();
    note_call(to, serial, values); /* before the call, which may never return */
    inside_library = 1;
    word result = forward(to, values);
    inside_library = 0;
    note_return(to, serial, values, result);
    return result;
}

/* C has no closures, so each binding gets one of a fixed number of entry points. */
#define EIGHT(m, n) m(n##0) m(n##1) m(n##2) m(n##3) m(n##4) m(n##5) m(n##6) m(n##7)
#define SIXTY_FOUR(m, n) \
    EIGHT(m, n##0) EIGHT(m, n##1) EIGHT(m, n##2) EIGHT(m, n##3) \
    EIGHT(m, n##4) EIGHT(m, n##5) EIGHT(m, n##6) EIGHT(m, n##7)
#define EVERY_SLOT(m) \
    SIXTY_FOUR(m, 000) SIXTY_FOUR(m, 001) SIXTY_FOUR(m, 002) SIXTY_FOUR(m, 003) \
    SIXTY_FOUR(m, 004) SIXTY_FOUR(m, 005) SIXTY_FOUR(m, 006) SIXTY_FOUR(m, 007) \
    SIXTY_FOUR(m, 010) SIXTY_FOUR(m, 011) SIXTY_FOUR(m, 012) SIXTY_FOUR(m, 013)
#define SLOTS 01400

static struct binding bindings[SLOTS];
static unsigned claimed;

#define DEFINE_ENTRY(slot) \
    static word entry_##slot(word a, word b, word c, word d, word e, word f, word g, word h) { \
        return intercept(&bindings[slot], (const word[]){a, b, c, d, e, f, g, h}); \
    }
#define LIST_ENTRY(slot) entry_##slot,
EVERY_SLOT(DEFINE_ENTRY)
static const function ENTRIES[SLOTS] = {EVERY_SLOT(LIST_ENTRY)};

static word entry_for(const struct signature *signature, word address, const char *library) {
    function real = (function)address;
    for (unsigned slot = 0; slot < SLOTS; slot++) {
        struct binding *known = &bindings[slot];
        if (ENTRIES[slot] == real ||
            (__atomic_load_n(&known->real, __ATOMIC_ACQUIRE) == real &&
             known->signature == signature && strcmp(known->library, library) == 0))
            return (word)ENTRIES[slot];
    }
    unsigned slot = __atomic_fetch_add(&claimed, 1, __ATOMIC_RELAXED);
    if (slot >= SLOTS) {
        note("full\n");
        return address;
    }
    bindings[slot].signature = signature;
    bindings[slot].library = library;
    __atomic_store_n(&bindings[slot].real, real, __ATOMIC_RELEASE);
    return (word)ENTRIES[slot];
}

/* Whether `symbol` is `name`, or a version of it such as __nvJitLinkCreate_12_4 or cuLinkCreate_v2. */
static int stands_for(const char *symbol, const char *name) {
    int prefixed = strncmp(symbol, "__", 2) == 0;
    if (strncmp(symbol + 2 * prefixed, name, strlen(name)) != 0)
        return 0;
    const char *rest = symbol + 2 * prefixed + strlen(name);
    return prefixed ? *rest == '_' : !*rest || strcmp(rest, "_v2") == 0;
}

static word redirected(const char *symbol, word address, const char *library) {
    for (size_t i = 0; i < sizeof SIGNATURES / sizeof *SIGNATURES; i++)
        if (stands_for(symbol, SIGNATURES[i].name))
            return entry_for(&SIGNATURES[i], address, library);
    return address;
}

unsigned la_version(unsigned offered) {
    const char *folder = getenv("CONFORMANCE_CAPTURE_SPOOL");
    if (!folder || strlen(folder) >= sizeof spool)
        return 0; /* the loader drops this auditor without a word */
    strcpy(spool, folder);
    return offered < LAV_CURRENT ? offered : LAV_CURRENT;
}

static int is_called(const struct link_map *object, const char *path, const char *name) {
    return strstr(basename(object->l_name), name) || strstr(basename(path), name);
}

/* The cookie says whether the object is an NVRTC. */
unsigned la_objopen(struct link_map *object, Lmid_t namespace, uintptr_t *cookie) {
    (void)namespace;
    char path[PATH_MAX];
    *cookie = 0;
    if (!realpath(*object->l_name ? object->l_name : "/proc/self/exe", path))
        return 0;
    note("load %s\n", store_string(path).name);
    for (size_t i = 0; i < sizeof LIBRARIES / sizeof *LIBRARIES; i++)
        if (is_called(object, path, LIBRARIES[i]) &&
            !redirect_exports(object, strdup(path), redirected))
            note("sealed\n");
    *cookie = is_called(object, path, "libnvrtc");
    return *cookie ? LA_FLG_BINDFROM : is_called(object, path, "libc.so") ? LA_FLG_BINDTO : 0;
}

uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *from, uintptr_t *in,
                       unsigned *flags, const char *name) {
    (void)index, (void)in, (void)flags;
    if (*from && (strcmp(name, "fopen") == 0 || strcmp(name, "fopen64") == 0))
        return entry_for(&FOPEN, symbol->st_value, "");
    return symbol->st_value;
}
