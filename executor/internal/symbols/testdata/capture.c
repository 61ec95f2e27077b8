#define _GNU_SOURCE
#include "capture.h"

#include <link.h>
#include <stdio.h>
#include <unwind.h>

#ifdef __aarch64__
static const int saved[] = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29};
#else
static const int saved[] = {3, 6, 12, 13, 14, 15};
#endif

/* struct opaque is complete only here, and struct clash differs from the other file's. */
struct opaque { long secret; } the_opaque;
struct clash { char only; } *small_clash;
struct node { struct node *next; struct opaque *hidden; } *other_list;

static struct { const char *name; size_t address, size; } notes[32];
static int note_count;

void note(const char *name, const void *address, size_t size) {
    notes[note_count].name = name;
    notes[note_count].address = (size_t)address;
    notes[note_count++].size = size;
}

void note_line(const char *name, int line) { note(name, NULL, (size_t)line); }

struct walk { size_t pc, sp, cfa, bias, tls, registers[32]; };

static _Unwind_Reason_Code step(struct _Unwind_Context *context, void *argument) {
    struct walk *w = argument;
    /* The unwinder gives each frame its callee's CFA, which is its own stack pointer. */
    if (w->sp != 0) {
        w->cfa = _Unwind_GetCFA(context);
        return _URC_END_OF_STACK;
    }
    if (_Unwind_GetIP(context) == w->pc) {
        w->sp = _Unwind_GetCFA(context);
        for (size_t i = 0; i < sizeof saved / sizeof *saved; i++)
            w->registers[saved[i]] = _Unwind_GetGR(context, saved[i]);
    }
    return _URC_NO_REASON;
}

static int first_module(struct dl_phdr_info *info, size_t size, void *argument) {
    struct walk *w = argument;
    (void)size;
    w->bias = info->dlpi_addr;
    w->tls = (size_t)info->dlpi_tls_data;
    return 1;
}

__attribute__((noinline, no_sanitize("address"))) void capture(const char *label) {
    struct walk w = {.pc = (size_t)__builtin_return_address(0)};
    _Unwind_Backtrace(step, &w);
    dl_iterate_phdr(first_module, &w);
    printf("{\"Label\":\"%s\",\"TLS\":%zu,\"Frame\":{\"PC\":%zu,\"Bias\":%zu,\"SP\":%zu,\"CFA\":%zu,\"Registers\":[",
           label, w.tls, w.pc - w.bias - 1, w.bias, w.sp, w.cfa);
    for (int i = 0; i < 32; i++) printf("%s%zu", i ? "," : "", w.registers[i]);
    printf("],\"Memory\":[");
    for (size_t at = w.sp; at < w.cfa; at++) printf("%s%d", at > w.sp ? "," : "", *(volatile unsigned char *)at);
    printf("]},\"Notes\":{");
    for (int i = 0; i < note_count; i++)
        printf("%s\"%s\":{\"Address\":%zu,\"Size\":%zu}", i ? "," : "", notes[i].name, notes[i].address, notes[i].size);
    printf("}}\n");
    note_count = 0;
}
