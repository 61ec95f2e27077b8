#include "capture.h"

enum phase { GREETED = 1, FAILED = -2 };
struct opaque;
struct clash { long first, second; } *large_clash;
struct node { struct node *next; struct opaque *hidden; } *list;

typedef struct {
    enum phase phase;
    unsigned low : 3, high : 7;
    short grid[2][3];
    union { int number; char text[76]; } as;
} session_t;

session_t global_session = {.phase = GREETED};
extern session_t __session_alias __attribute__((alias("global_session")));
static int counter;
const int constants[20] = {1};
int *const relocated_constant = &counter;
int __statewalk_private;
__thread long per_thread = 5;
__thread char per_thread_text[10];
volatile int opaque_length = 200;

INLINED void handle(const char *label) {
    char scratch[128];
    NOTE_ARRAY(scratch);
    CAPTURE(label);
    STAY();
}

static OWN_FRAME void serve(void) {
    static char kept[300];
    session_t session;
    char line[256], small[63];
    note("kept", kept, 0);
    note("small", small, 0);
    note("function", (void *)serve, 0);
    NOTE(session), NOTE_ARRAY(line), CAPTURE("outer");
    {
        char block[64];
        NOTE(session), NOTE_ARRAY(line), NOTE_ARRAY(block), CAPTURE("block");
    }
    NOTE(session), NOTE_ARRAY(line), note_line("call", __LINE__), handle("inlined");
    NOTE(session), NOTE_ARRAY(line), CAPTURE("again");
    STAY();
}

OWN_FRAME void realigned(void) {
    _Alignas(128) char aligned[192];
    NOTE_ARRAY(aligned), CAPTURE("realigned");
    STAY();
}

OWN_FRAME void with_alloca(void) {
    _Alignas(64) char fixed[100];
    note("dynamic", __builtin_alloca(opaque_length), 0);
    NOTE_ARRAY(fixed), CAPTURE("alloca");
    STAY();
}

OWN_FRAME void variable_length(void) {
    char vla[opaque_length];
    NOTE_ARRAY(vla), CAPTURE("vla");
    STAY();
}

OWN_FRAME void inner_variable_length(void) {
    char steady[80];
    if (opaque_length > 0) {
        char vla[opaque_length];
        note("vla", vla, 0);
        NOTE_ARRAY(steady), CAPTURE("inner-vla");
    }
    STAY();
}

OWN_FRAME void by_value(session_t copy) {
    NOTE(copy), CAPTURE("by-value");
    STAY();
}

OWN_FRAME void scalars_only(void) {
    volatile long a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8;
    CAPTURE("scalars");
    counter += a + b + c + d + e + f + g + h;
}

/* An optimiser turns the struct into separate scalars. */
OWN_FRAME void scattered(void) {
    struct { long a, b, c, d, e, f, g, h; } parts = {
        opaque_length, opaque_length, opaque_length, opaque_length,
        opaque_length, opaque_length, opaque_length, opaque_length};
    CAPTURE("scattered");
    opaque_length = parts.a, opaque_length = parts.b, opaque_length = parts.c, opaque_length = parts.d;
    opaque_length = parts.e, opaque_length = parts.f, opaque_length = parts.g, opaque_length = parts.h;
}

/* clang 14 loses track of an array whose address is cast. */
INLINED void cast_inner(void) {
    char inner[128];
    NOTE(inner), CAPTURE("cast");
}

OWN_FRAME void cast_arrays(void) {
    char outer[256];
    NOTE(outer), cast_inner();
    STAY();
}

int main(void) {
    cast_arrays();
    serve();
    realigned();
    with_alloca();
    variable_length();
    inner_variable_length();
    by_value(global_session);
    scalars_only();
    scattered();
    NOTE(global_session), NOTE(counter), NOTE(per_thread), NOTE(per_thread_text), CAPTURE("variables");
    return 0;
}
