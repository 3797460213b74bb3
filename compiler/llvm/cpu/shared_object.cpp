// Links one object file into a shared object with lld, in this process and without a file system.
#include <lld/Common/Driver.h>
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

Expected<std::string> linkSharedObject(StringRef object) {
    // lld replaces an output file by renaming, but writes "-" to standard output, which is ours to redirect.
    static const int input = memfd_create("kernel.o", 0);
    static const int output = dup2(memfd_create("kernel.so", 0), STDOUT_FILENO);
    if (ftruncate(input, 0) != 0 || ftruncate(output, 0) != 0 || lseek(output, 0, SEEK_SET) != 0 ||
        lseek(input, 0, SEEK_SET) != 0)
        return errorCodeToError(errnoAsErrorCode());
    raw_fd_ostream(input, /*shouldClose=*/false) << object;

    std::string complaint;
    raw_string_ostream errors(complaint);
    lld::Result result =
        lld::lldMain({"ld.lld", "-shared", "--threads=1", "-z", "noexecstack", "--no-rosegment", "-z",
                      "norelro", "--entry=yoke_kernel", "-o", "-", pathOf(input).c_str()},
                     errors, errors, {{lld::Gnu, &lld::elf::link}});
    outs().flush();
    ErrorOr<std::unique_ptr<MemoryBuffer>> library = MemoryBuffer::getFile(pathOf(output));
    if (result.retCode != 0 || !library)
        return failure("cannot link the kernel: " + complaint);
    return (*library)->getBuffer().str();
}

} // namespace yoke
