#include "core/il.h"

#include <spirv/unified1/spirv.h>
#include <string.h>

enum { HEADER_WORDS = 5 };

/* 0 past the end. */
static uint32_t word_at(struct yoke_slice module, size_t index) {
    uint32_t word = 0;
    if (index < module.size / sizeof word)
        memcpy(&word, module.data + index * sizeof word, sizeof word);
    return word;
}

bool yoke_is_il(struct yoke_slice bytes) {
    return bytes.size >= HEADER_WORDS * sizeof(uint32_t) && word_at(bytes, 0) == SpvMagicNumber;
}

/* The next instruction from `at` on whose opcode is in a range and which has `id` as that word, or 0. */
static size_t find(struct yoke_slice module, size_t at, SpvOp first, SpvOp last, unsigned word, uint32_t id) {
    for (uint32_t head; (head = word_at(module, at)) >> SpvWordCountShift; at += head >> SpvWordCountShift)
        if ((head & SpvOpCodeMask) >= first && (head & SpvOpCodeMask) <= last &&
            word_at(module, at + word) == id)
            return at;
    return 0;
}

size_t yoke_il_constant_size(struct yoke_slice module, uint32_t id) {
    size_t decoration = find(module, HEADER_WORDS, SpvOpDecorate, SpvOpDecorate, 3, id);
    while (decoration && word_at(module, decoration + 2) != SpvDecorationSpecId)
        decoration = find(module, decoration + (word_at(module, decoration) >> SpvWordCountShift),
                          SpvOpDecorate, SpvOpDecorate, 3, id);
    size_t constant = decoration ? find(module, decoration, SpvOpSpecConstantTrue, SpvOpSpecConstant, 2,
                                        word_at(module, decoration + 1))
                                 : 0;
    size_t type =
        constant ? find(module, decoration, SpvOpTypeBool, SpvOpTypeFloat, 1, word_at(module, constant + 1))
                 : 0;
    if (!type)
        return 0;
    return (word_at(module, type) & SpvOpCodeMask) == SpvOpTypeBool
               ? 1
               : ((size_t)word_at(module, type + 2) + 7) / 8;
}
