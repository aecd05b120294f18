/* A program that links with nvJitLink: `linker MODE [FLAG | TYPE:FILE]...`.
 *
 * It prints what each link gave. Built against the vendor's header, it uses versioned symbols.
 */
#include <errno.h>
#include <nvJitLink.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *mode;
static char **words;

static int is(const char *name) { return strcmp(mode, name) == 0; }

static int add(nvJitLinkHandle handle, const char *word) {
    const char *path = strchr(word, ':') + 1;
    if (is("by-file"))
        return nvJitLinkAddFile(handle, atoi(word), path);
    char *data = calloc(1 << 20, 1);
    size_t size = fread(data, 1, 1 << 20, fopen(path, "rb"));
    if (is("unterminated"))
        strcpy(data + size, "@@@");
    return nvJitLinkAddData(handle, atoi(word), data, size, path);
}

static void *link_once(void *extra_flag) {
    const char *flags[32] = {extra_flag};
    int count = extra_flag != NULL;
    for (char **word = words; *word; word++)
        if (**word == '-')
            flags[count++] = *word;
    nvJitLinkHandle handle;
    errno = 0;
    int result = nvJitLinkCreate(&handle, count, flags);
    for (char **word = words; *word && (!result || is("stubborn")); word++)
        if (**word != '-')
            result = add(handle, *word);
    if (!result && !is("abandon"))
        result = nvJitLinkComplete(handle);

    size_t size = 0;
    if (!result && is("ptx")) {
        nvJitLinkGetLinkedPtxSize(handle, &size);
    } else if (!result && !is("abandon")) {
        nvJitLinkGetLinkedCubinSize(handle, &size);
        char *cubin = malloc(size);
        nvJitLinkGetLinkedCubin(handle, cubin);
        FILE *file = fopen("linked.cubin", "wb");
        fwrite(cubin, 1, size, file);
        fclose(file);
    }
    printf("result %d, %zu bytes, errno %d\n", result, size, errno);
    fflush(stdout);
    nvJitLinkDestroy(&handle);
    return NULL;
}

int main(int count, char **arguments) {
    mode = arguments[1];
    words = arguments + 2;
    if (is("idle"))
        return 0;
    if (is("crowd")) {
        /* In each of two processes, four threads make two distinct links. */
        char *flags[] = {"-O0", "-O3", "-O0", "-O3"};
        pid_t child = fork();
        pthread_t threads[4];
        for (int i = 0; i < 4; i++)
            pthread_create(&threads[i], NULL, link_once, flags[i]);
        for (int i = 0; i < 4; i++)
            pthread_join(threads[i], NULL);
        return child && waitpid(child, NULL, 0) < 0;
    }
    link_once(NULL);
    fputs("the program's own stderr\n", stderr);
    return 7;
}
