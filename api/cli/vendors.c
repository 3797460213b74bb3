#include "api/cli/vendors.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/cli/console.h"
#include "api/cli/scratch.h"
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

static void add_file(json_t *vendors, const char *path) {
    struct yoke_bytes library = {0};
    if (yoke_bytes_append_file(&library, path) && library.size) {
        library.data[strcspn(library.data, "\r\n")] = '\0';
        json_array_append_new(vendors, yoke_vendor_of(path, library.data));
    }
    yoke_bytes_finish(&library);
}

json_t *yoke_vendors_list(void) {
    json_t *vendors = json_array();
    const char *folder = getenv("OCL_ICD_VENDORS");
    folder = folder && *folder ? folder : "/etc/OpenCL/vendors";
    struct dirent **files = NULL;
    int count = scandir(folder, &files, is_icd_file, alphasort);
    if (count < 0 && fnmatch("*.icd", folder, 0) == 0)
        add_file(vendors, folder);
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX + NAME_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, files[i]->d_name);
        add_file(vendors, path);
        free(files[i]);
    }
    free((void *)files);

    const char *named = getenv("OCL_ICD_FILENAMES");
    char *libraries = strdup(named ? named : "");
    for (char *rest = libraries, *library; (library = strsep(&rest, ":"));)
        if (*library)
            json_array_append_new(vendors, yoke_vendor_of(library, library));
    free(libraries);
    return vendors;
}

/* A folder's name needs its final slash for the CUDA toolkit's loader, which appends file names as they are.
 */
static void show_folder(const char *folder) {
    if (setenv("OCL_ICD_VENDORS", folder, 1) != 0 || unsetenv("OCL_ICD_FILENAMES") != 0)
        YOKE_QUIT(EXIT_FAILURE, errno, "cannot set OCL_ICD_VENDORS");
}

void yoke_show_only_yoke(void) {
    /* It holds the .icd file and a link to the library that it names, and nothing else. */
    char folder[PATH_MAX] = "lib/yoke/vendors/";
    if (!yoke_install_path("lib/yoke/vendors/", folder) || access(folder, R_OK) != 0)
        YOKE_QUIT(EXIT_FAILURE, errno, "%s", folder);
    show_folder(folder);
    const char *others = getenv("LD_LIBRARY_PATH");
    if (others && strncmp(others, folder, strlen(folder)) == 0)
        return;
    struct yoke_bytes path = {0};
    yoke_bytes_print(&path, "%s%s%s", folder, others && *others ? ":" : "", others ? others : "");
    if (path.failed || setenv("LD_LIBRARY_PATH", path.data, 1) != 0)
        YOKE_QUIT(EXIT_FAILURE, ENOMEM, "cannot set LD_LIBRARY_PATH");
    yoke_bytes_finish(&path);
}

void yoke_show_only(const char *library) {
    const char *path = yoke_scratch_path("only.icd");
    FILE *file = fopen(path, "we");
    if (!file || fprintf(file, "%s\n", library) < 0 || fclose(file) != 0)
        YOKE_QUIT(EXIT_FAILURE, errno, "cannot write %s", path);
    show_folder(yoke_scratch_path(""));
}
