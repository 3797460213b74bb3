/* Loads the shared objects that yoke-compiler makes, and no others: they have no constructors, no libraries
 * of their own and no data that changes. Each is one run of pages, which Linux joins to its neighbours, and
 * costs the same however many there are. dlopen searches all that it has loaded, and takes several mappings
 * of the 65,530 that a process may have. */
#include <dlfcn.h>
#include <elf.h>
#include <string.h>
#include <sys/mman.h>

#include "core/base/arithmetic.h"
#include "devices/cpu/cpu.h"

static Elf64_Phdr segment_of(const char *object, const Elf64_Ehdr *header, unsigned index) {
    Elf64_Phdr segment;
    memcpy(&segment, object + header->e_phoff + (size_t)index * header->e_phentsize, sizeof segment);
    return segment;
}

/* `tags` are the values of the dynamic section. Returns the name of what it cannot resolve, or NULL. */
static const char *relocate(char *base, const uint64_t tags[DT_NUM], unsigned table, unsigned table_size) {
    for (uint64_t at = 0; at < tags[table_size]; at += sizeof(Elf64_Rela)) {
        const Elf64_Rela *entry = (const Elf64_Rela *)(base + tags[table] + at);
        const Elf64_Sym *symbol = (const Elf64_Sym *)(base + tags[DT_SYMTAB]) + ELF64_R_SYM(entry->r_info);
        const char *name = base + tags[DT_STRTAB] + symbol->st_name;
        uint64_t type = ELF64_R_TYPE(entry->r_info);
        char *address = NULL;
        if (type == R_X86_64_RELATIVE)
            address = base;
        else if (type == R_X86_64_64 || type == R_X86_64_GLOB_DAT || type == R_X86_64_JUMP_SLOT)
            address = symbol->st_shndx == SHN_UNDEF ? dlsym(RTLD_DEFAULT, name) : base + symbol->st_value;
        if (!address)
            return name;
        address += entry->r_addend;
        memcpy(base + entry->r_offset, (const void *)&address, sizeof address);
    }
    return NULL;
}

const void *cpu_image_init(struct cpu_image *image, const char *object, const char *name) {
    Elf64_Ehdr header;
    memcpy(&header, object, sizeof header);
    *image = (struct cpu_image){.size = sizeof header};
    for (unsigned i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment = segment_of(object, &header, i);
        image->size =
            yoke_max(image->size, segment.p_type == PT_LOAD ? segment.p_vaddr + segment.p_memsz : 0);
    }
    char *base = mmap(NULL, image->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!base || base == MAP_FAILED) {
        cpu_services->fail(0, "cannot load %s: %m", name);
        return NULL;
    }
    image->base = base;
    uint64_t tags[DT_NUM] = {0};
    for (unsigned i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment = segment_of(object, &header, i);
        if (segment.p_type == PT_LOAD)
            memcpy(base + segment.p_vaddr, object + segment.p_offset, segment.p_filesz);
        for (const Elf64_Dyn *entry = (const Elf64_Dyn *)(base + segment.p_vaddr);
             segment.p_type == PT_DYNAMIC && entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag < DT_NUM)
                tags[entry->d_tag] = entry->d_un.d_val;
    }
    const char *missing = relocate(base, tags, DT_RELA, DT_RELASZ);
    missing = missing ? missing : relocate(base, tags, DT_JMPREL, DT_PLTRELSZ);
    if (missing)
        cpu_services->fail(0, "cannot load %s: '%s' cannot be resolved", name, missing);
    else if (mprotect(base, image->size, PROT_READ | PROT_EXEC) != 0)
        cpu_services->fail(0, "cannot load %s: %m", name);
    else
        return base + header.e_entry;
    return NULL;
}

void cpu_image_finish(struct cpu_image *image) {
    if (image->base)
        munmap(image->base, image->size);
}
