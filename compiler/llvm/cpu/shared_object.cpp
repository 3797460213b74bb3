// Links object files into a shared object with lld, in this process and without a file system.
#include <lld/Common/Driver.h>
#include <llvm/Object/ArchiveWriter.h>
#include <llvm/Support/MemoryBuffer.h>
#include <sys/mman.h>
#include <unistd.h>

#include "compiler/llvm/cpu/step.h"
#include "compiler/llvm/ir.h"

LLD_HAS_DRIVER(elf)

namespace yoke {

static std::string pathOf(int descriptor) {
    return "/proc/self/fd/" + itostr(descriptor);
}

static bool refill(int descriptor, StringRef content) {
    if (ftruncate(descriptor, 0) != 0 || lseek(descriptor, 0, SEEK_SET) != 0)
        return false;
    raw_fd_ostream(descriptor, /*shouldClose=*/false) << content;
    return true;
}

Expected<std::string> linkSharedObject(ArrayRef<StringRef> objects) {
    // lld replaces an output file by renaming, but writes "-" to standard output, which is ours to redirect.
    static const int input = memfd_create("kernel.a", 0);
    static const int output = dup2(memfd_create("kernel.so", 0), STDOUT_FILENO);
    // As an archive, any number of objects take one descriptor.
    std::vector<NewArchiveMember> members;
    for (StringRef object : objects)
        members.emplace_back(MemoryBufferRef(object, "kernel.o"));
    Expected<std::unique_ptr<MemoryBuffer>> archive = writeArchiveToBuffer(
        members, SymtabWritingMode::NoSymtab, object::Archive::K_GNU, /*Deterministic=*/true, /*Thin=*/false);
    if (!archive)
        return archive.takeError();
    if (!refill(input, (*archive)->getBuffer()) || !refill(output, ""))
        return errorCodeToError(errnoAsErrorCode());

    std::string complaint;
    raw_string_ostream errors(complaint);
    lld::Result result =
        lld::lldMain({"ld.lld", "-shared", "--threads=1", "-z", "noexecstack", "--no-rosegment", "-z",
                      "norelro", "--entry=yoke_kernel", "-o", "-", "--whole-archive", pathOf(input).c_str()},
                     errors, errors, {{lld::Gnu, &lld::elf::link}});
    outs().flush();
    ErrorOr<std::unique_ptr<MemoryBuffer>> library = MemoryBuffer::getFile(pathOf(output));
    if (result.retCode != 0 || !library)
        return failure("cannot link the kernel: " + complaint);
    return (*library)->getBuffer().str();
}

} // namespace yoke
