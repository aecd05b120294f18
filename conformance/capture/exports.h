/* Redirects a library's functions by rewriting its symbol table, before anything is bound to it.
 *
 * Every way of finding a function reads that table: the PLT, -fno-plt, -z now and dlsym. The
 * loader tells an auditor of only some of them.
 */
#include <link.h>

static const void *dynamic_entry(const struct link_map *object, ElfW(Sxword) tag) {
    for (const ElfW(Dyn) *entry = object->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag) {
            word address = entry->d_un.d_ptr; /* relocated only if the section is writable */
            return (const void *)(address < object->l_addr ? address + object->l_addr : address);
        }
    return NULL;
}

/* Only the hash tables say where the symbols end. */
static size_t symbol_count(const struct link_map *object) {
    const uint32_t *classic = dynamic_entry(object, DT_HASH);
    const uint32_t *gnu = dynamic_entry(object, DT_GNU_HASH);
    if (!gnu)
        return classic ? classic[1] : 0;
    uint32_t bucket_count = gnu[0], first_hashed = gnu[1], last = 0;
    const uint32_t *buckets = (const uint32_t *)((const word *)(gnu + 4) + gnu[2]);
    for (uint32_t i = 0; i < bucket_count; i++)
        last = buckets[i] > last ? buckets[i] : last;
    if (!last)
        return 0;
    for (const uint32_t *chains = buckets + bucket_count; !(chains[last - first_hashed] & 1);)
        last++;
    return last + 1;
}

/* As mprotect takes it, or -1. The table may share its page with code. */
static int protection_of(word address) {
    FILE *maps = fopen("/proc/self/maps", "re");
    word start, end;
    char mode[5];
    int found = -1;
    while (maps && found < 0 && fscanf(maps, "%lx-%lx %4s%*[^\n]", &start, &end, mode) == 3)
        if (start <= address && address < end)
            found = PROT_READ | (mode[1] == 'w') * PROT_WRITE | (mode[2] == 'x') * PROT_EXEC;
    if (maps)
        fclose(maps);
    return found;
}

static int overwrite(ElfW(Addr) *place, word value) {
    void *page = (void *)((word)place & -(word)getpagesize());
    int protection = protection_of((word)place);
    if (protection < 0 || mprotect(page, 1, protection | PROT_WRITE) != 0)
        return 0;
    *place = value;
    return mprotect(page, 1, protection) == 0;
}

typedef word (*redirection)(const char *symbol, word address, const char *library);

/* `to` gives the address that is to stand for each function. Returns whether that worked. */
static int redirect_exports(const struct link_map *object, const char *library, redirection to) {
    ElfW(Sym) *symbols = (ElfW(Sym) *)dynamic_entry(object, DT_SYMTAB);
    const char *names = dynamic_entry(object, DT_STRTAB);
    for (size_t i = 0, count = symbol_count(object); i < count; i++) {
        if (symbols[i].st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbols[i].st_info) != STT_FUNC)
            continue;
        word address = object->l_addr + symbols[i].st_value;
        word instead = to(names + symbols[i].st_name, address, library);
        if (instead != address && !overwrite(&symbols[i].st_value, instead - object->l_addr))
            return 0;
    }
    return 1;
}
