#include "api/cli/vendors.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/cli/console.h"
#include "api/cli/layer.h"
#include "api/cli/scratch.h"
#include "core/base/arithmetic.h"
#include "core/base/install.h"
#include "scheduler/report/document.h"

json_t *yoke_vendor_of(const char *name, const char *library) {
    const char *file = basename(name);
    return json_pack("{s:o, s:o, s:b}", "name", yoke_json_text((struct yoke_slice){file, strcspn(file, ".")}),
                     "library", yoke_json_text(yoke_slice_of_text(library)), "is_yoke",
                     strcmp(basename(library), "libyoke.so") == 0);
}

static int is_icd_file(const struct dirent *file) {
    return fnmatch("*.icd", file->d_name, 0) == 0;
}

/* pip cannot know where it will install a library, so its .icd files name one loosely: beside the file, from
 * $ORIGIN, or in a folder that stands for the environment's `prefix`. */
static void locate(struct yoke_bytes *library, const char *icd, const char *prefix) {
    static const char origin[] = "$ORIGIN/";
    const char *name = library->data + (strncmp(library->data, origin, strlen(origin)) ? 0 : strlen(origin));
    char places[2][2 * PATH_MAX];
    snprintf(places[0], sizeof places[0], "%.*s%s", name[0] == '/' ? 0 : (int)(basename(icd) - icd), icd,
             name);
    snprintf(places[1], sizeof places[1], "%s/lib/%s", prefix, basename(name));
    char found[PATH_MAX];
    if (realpath(places[0], found) || realpath(places[1], found)) {
        library->size = 0;
        yoke_bytes_print(library, "%s", found);
    }
}

static bool has(const json_t *vendors, const char *key, const char *text) {
    for (size_t i = 0; i < json_array_size(vendors); i++)
        if (strcmp(yoke_text_at(json_array_get(vendors, i), key), text) == 0)
            return true;
    return false;
}

/* `prefix` is NULL for the system's own. */
static void add_file(json_t *vendors, const char *path, const char *prefix) {
    struct yoke_bytes library = {0};
    if (yoke_bytes_append_file(&library, path) && library.size) {
        library.data[strcspn(library.data, "\r\n")] = '\0';
        if (prefix)
            locate(&library, path, prefix);
        json_t *vendor = yoke_vendor_of(path, library.data);
        if (prefix && has(vendors, "name", yoke_text_at(vendor, "name")))
            json_object_set_new(vendor, "name", json_sprintf("%s (Python's)", yoke_text_at(vendor, "name")));
        if (!prefix || !has(vendors, "library", yoke_text_at(vendor, "library")))
            json_array_append(vendors, vendor);
        json_decref(vendor);
    }
    yoke_bytes_finish(&library);
}

static void add_matches(json_t *vendors, const char *prefix, const char *pattern) {
    struct yoke_bytes escaped = {0};
    for (const char *letter = prefix; *letter; letter++)
        yoke_bytes_print(&escaped, "%s%c", *letter == '/' ? "" : "\\", *letter);
    yoke_bytes_print(&escaped, "/%s", pattern);
    glob_t files = {0};
    if (!escaped.failed)
        glob(escaped.data, 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        add_file(vendors, files.gl_pathv[i], prefix);
    globfree(&files);
    yoke_bytes_finish(&escaped);
}

/* The folder above the one that the program is started from. Links are not followed: a venv's Python is one.
 */
static void find_prefix(const char *program, char out_prefix[PATH_MAX]) {
    const char *folders = strchr(program, '/') ? NULL : getenv("PATH");
    snprintf(out_prefix, PATH_MAX, "%.*s..", (int)(basename(program) - program), program);
    while (folders && *folders) {
        int length = (int)strcspn(folders, ":");
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s/%s", length, folders, program);
        if (access(path, X_OK) == 0) {
            snprintf(out_prefix, PATH_MAX, "%.*s/..", length, folders);
            return;
        }
        folders += length + (folders[length] == ':');
    }
}

/* What pip and conda have put into the Python environments that the program may use. */
static void add_pythons(json_t *vendors, const char *program) {
    char own[PATH_MAX] = "";
    char users[PATH_MAX] = "";
    if (program)
        find_prefix(program, own);
    const char *home = getenv("HOME");
    const char *active = getenv("VIRTUAL_ENV");
    active = active ? active : getenv("CONDA_PREFIX");
    if (home && !active)
        snprintf(users, sizeof users, "%s/.local", home);
    const char *prefixes[] = {own, active ? active : users};
    for (size_t i = 0; i < YOKE_COUNT(prefixes); i++)
        if (*prefixes[i]) {
            add_matches(vendors, prefixes[i], "lib*/python3*/*-packages/pyopencl/.libs/*.icd");
            add_matches(vendors, prefixes[i], "etc/OpenCL/vendors/*.icd");
        }
}

json_t *yoke_vendors_list(const char *program) {
    json_t *vendors = json_array();
    const char *folder = getenv("OCL_ICD_VENDORS");
    folder = folder && *folder ? folder : "/etc/OpenCL/vendors";
    struct dirent **files = NULL;
    int count = scandir(folder, &files, is_icd_file, alphasort);
    if (count < 0 && fnmatch("*.icd", folder, 0) == 0)
        add_file(vendors, folder, NULL);
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX + NAME_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, files[i]->d_name);
        add_file(vendors, path, NULL);
        free(files[i]);
    }
    free((void *)files);

    const char *named = getenv("OCL_ICD_FILENAMES");
    char *libraries = strdup(named ? named : "");
    for (char *rest = libraries, *library; (library = strsep(&rest, ":"));)
        if (*library)
            json_array_append_new(vendors, yoke_vendor_of(library, library));
    free(libraries);
    add_pythons(vendors, program);
    return vendors;
}

/* A folder's name needs its final slash for the CUDA toolkit's loader, which appends file names as they are.
 */
static void show_folder(const char *folder) {
    if (setenv("OCL_ICD_VENDORS", folder, 1) != 0 || unsetenv("OCL_ICD_FILENAMES") != 0)
        YOKE_QUIT(EXIT_FAILURE, errno, "cannot set OCL_ICD_VENDORS");
}

static void prepend(const char *variable, const char *path) {
    const char *others = getenv(variable);
    if (others && strncmp(others, path, strlen(path)) == 0 && strchr(":", others[strlen(path)]))
        return;
    struct yoke_bytes list = {0};
    yoke_bytes_print(&list, "%s%s%s", path, others && *others ? ":" : "", others ? others : "");
    if (list.failed || setenv(variable, list.data, 1) != 0)
        YOKE_QUIT(EXIT_FAILURE, ENOMEM, "cannot set %s", variable);
    yoke_bytes_finish(&list);
}

void yoke_show_through_layer(const char *library) {
    char path[PATH_MAX] = "";
    if (!library)
        yoke_install_path("lib/libyoke.so", path);
    setenv(YOKE_LAYER_LIBRARY, library ? library : path, 1);
    if (yoke_install_path("lib/yoke/layer.so", path))
        prepend("OPENCL_LAYERS", path);
}

void yoke_show_only_yoke(const char *program) {
    /* It holds the .icd file and a link to the library that it names, and nothing else. */
    char folder[PATH_MAX] = "lib/yoke/vendors/";
    if (!yoke_install_path("lib/yoke/vendors/", folder) || access(folder, R_OK) != 0)
        YOKE_QUIT(EXIT_FAILURE, errno, "%s", folder);
    show_folder(folder);
    /* A wheel cannot hold the link, but there lib/ has no other library. */
    char link[PATH_MAX] = "";
    yoke_install_path("lib/yoke/vendors/libyoke.so", link);
    bool is_wheel = access(link, F_OK) != 0;
    if (is_wheel)
        yoke_install_path("lib", folder);
    prepend("LD_LIBRARY_PATH", folder);

    /* PyOpenCL's own loader adds what pip has installed, whatever the environment says. */
    json_t *pythons = json_array();
    add_pythons(pythons, program);
    if (is_wheel || json_array_size(pythons) || getenv(YOKE_LAYER_LIBRARY))
        yoke_show_through_layer(NULL);
    json_decref(pythons);
}

void yoke_show_only(const char *library) {
    const char *path = yoke_scratch_path("only.icd");
    FILE *file = fopen(path, "we");
    if (!file || fprintf(file, "%s\n", library) < 0 || fclose(file) != 0)
        YOKE_QUIT(EXIT_FAILURE, errno, "cannot write %s", path);
    show_folder(yoke_scratch_path(""));
}
