#include "core/print.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/arithmetic.h"
#include "core/base/bytes.h"
#include "core/base/log.h"

/* A conversion specification, split where OpenCL's differs from C's. */
struct conversion {
    struct yoke_slice head; /* From the % up to the vector size: flags, width and precision. */
    unsigned bits;          /* What the length modifier says; 0 if there is none. */
    char letter;
};

static const char *text_number(const struct yoke_kernel_facts *facts, uint64_t number) {
    const uint32_t *offsets = yoke_facts_at(facts, facts->formats);
    return number < facts->format_count ? yoke_facts_text(facts, offsets[number]) : "";
}

/* With a width or precision of more digits, it is no conversion. */
static size_t count_digits(const char *text) {
    return yoke_min(strspn(text, "0123456789"), 4);
}

/* Returns the end of the specification that starts at `percent`. The value itself says if it is a vector. */
static const char *parse(const char *percent, struct conversion *out_conversion) {
    static const struct {
        const char *modifier;
        unsigned bits;
    } lengths[] = {{"hh", 8}, {"hl", 32}, {"h", 16}, {"ll", 64}, {"l", 64}, {"z", 64}, {"t", 64}, {"", 0}};
    const char *at = percent + 1;
    at += strspn(at, "-+ #0");
    at += count_digits(at);
    at += *at == '.' ? 1 + count_digits(at + 1) : 0;
    out_conversion->head = (struct yoke_slice){percent, (size_t)(at - percent)};
    at += *at == 'v' ? 1 + strspn(at + 1, "0123456789") : 0;
    size_t length = 0;
    while (strncmp(at, lengths[length].modifier, strlen(lengths[length].modifier)) != 0)
        length++;
    at += strlen(lengths[length].modifier);
    out_conversion->bits = lengths[length].bits;
    out_conversion->letter = *at;
    return at + (*at != '\0');
}

static double as_real(uint64_t bits, unsigned size) {
    __extension__ union {
        uint64_t bits;
        _Float16 half;
        float single;
        double real;
    } number = {bits};
    return size == 2 ? (double)number.half : size == 4 ? number.single : number.real;
}

/* The format is put together here from checked parts, so the kernel's text never chooses what C reads. */
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
static void print_element(FILE *stream, const struct conversion *conversion,
                          const struct yoke_print_value *value, uint64_t bits, const char *text) {
    char letter = conversion->letter;
    bool is_integer = strchr("diouxX", letter);
    char format[64];
    if (snprintf(format, sizeof format, "%.*s%s%c", (int)conversion->head.size, conversion->head.data,
                 is_integer ? "ll" : "", letter) >= (int)sizeof format)
        return;
    unsigned width = 8U * value->element_size;
    unsigned unused = 64 - (unsigned)yoke_min(conversion->bits           ? conversion->bits
                                              : value->element_count > 1 ? width
                                                                         : 32,
                                              width);
    if (letter == 'd' || letter == 'i')
        fprintf(stream, format, (long long)(bits << unused) >> unused);
    else if (is_integer)
        fprintf(stream, format, (unsigned long long)(bits << unused) >> unused);
    else if (letter == 'c')
        fprintf(stream, format, (int)bits);
    else if (letter == 's')
        fprintf(stream, format, text ? text : "(null)");
    else if (letter == 'p')
        fprintf(stream, "%#llx", (unsigned long long)bits);
    else
        fprintf(stream, format, value->kind == YOKE_PRINT_FLOAT ? as_real(bits, value->element_size) : 0.0);
}

/* Takes one value off `values` and prints it. False if there is none. */
static bool print_value(FILE *stream, const struct yoke_kernel_facts *facts,
                        const struct conversion *conversion, struct yoke_slice *values) {
    struct yoke_print_value value;
    if (values->size < sizeof value)
        return false;
    memcpy(&value, values->data, sizeof value);
    uint64_t size = sizeof value + yoke_round_up((uint64_t)value.element_size * value.element_count, 8);
    if (size > values->size || !value.element_size || value.element_size > sizeof(uint64_t))
        return false;
    const char *elements = values->data + sizeof value;
    if (value.kind == YOKE_PRINT_STRING || !value.element_count) {
        char *text = value.kind == YOKE_PRINT_STRING ? strndup(elements, value.element_count) : NULL;
        print_element(stream, conversion, &value, 0, text);
        free(text);
    }
    for (size_t i = 0; i < value.element_count && value.kind != YOKE_PRINT_STRING; i++) {
        uint64_t bits = 0;
        memcpy(&bits, elements + i * value.element_size, value.element_size);
        fputs(i ? "," : "", stream);
        print_element(stream, conversion, &value, bits,
                      value.kind == YOKE_PRINT_TEXT ? text_number(facts, bits) : NULL);
    }
    *values = (struct yoke_slice){values->data + size, values->size - size};
    return true;
}

/* What is not a conversion, or has no value, is printed as it stands. */
static void print_call(FILE *stream, const struct yoke_kernel_facts *facts, const char *format,
                       struct yoke_slice values) {
    for (const char *percent; (percent = strchr(format, '%'));) {
        fwrite(format, 1, (size_t)(percent - format), stream);
        struct conversion conversion;
        format = parse(percent, &conversion);
        if (conversion.letter == '%')
            fputc('%', stream);
        else if (!conversion.letter || !strchr("diouxXcspfFeEgGaA", conversion.letter) ||
                 !print_value(stream, facts, &conversion, &values))
            fwrite(percent, 1, (size_t)(format - percent), stream);
    }
    fputs(format, stream);
}

void yoke_print_flush(const struct yoke_kernel_facts *facts, struct yoke_slice buffer) {
    struct yoke_print_header header;
    memcpy(&header, buffer.data, sizeof header);
    const char *calls = buffer.data + sizeof header;
    uint64_t end = yoke_min(header.asked, buffer.size - sizeof header);
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t before = uselocale(plain);
    flockfile(stdout);
    uint64_t at = 0;
    uint64_t count = 0;
    for (struct yoke_print_call call; at < header.room && at + sizeof call <= end; at += call.size, count++) {
        memcpy(&call, calls + at, sizeof call);
        if (call.size < sizeof call || at + call.size > end)
            break;
        print_call(stdout, facts, text_number(facts, call.format),
                   (struct yoke_slice){calls + at + sizeof call, call.size - sizeof call});
    }
    fflush(stdout);
    funlockfile(stdout);
    uselocale(before);
    freelocale(plain);
    if (at < header.asked)
        yoke_log(
            YOKE_LOG_ERROR,
            "%.200s printed more than its buffer of %llu MiB holds: all but the first %llu calls are lost",
            yoke_facts_text(facts, facts->name), (unsigned long long)(buffer.size / YOKE_MIB),
            (unsigned long long)count);
}
