// Functions named in TRACE_CUSTOM_SEND and TRACE_CUSTOM_RECEIVE, for I/O that bypasses libc. Entering one
// counts as the start of a reply, or as the end of the work on a message.
#include "core/core.h"

__attribute__((visibility("default"))) void __statewalk_custom(int sends, const void *buffer) {
  swk_note_buffer(buffer, 0, sends);
  if (sends) {
    swk_before_send(SWK_CALL_CUSTOM_SEND);
    return;
  }
  swk_after_receive(SWK_CALL_CUSTOM_RECEIVE, 0);
  swk_snapshot(SWK_MOMENT_WAIT);
}

__attribute__((visibility("default"))) void __statewalk_enter(struct swk_link *link, uintptr_t function) {
  for (uint32_t i = 0; i < MIN(swk->custom.count, SWK_MAX_PLACES); i++) {
    const struct swk_place *place = &swk->custom.places[i];
    if (link->key == place->key && function - link->bias == place->offset)
      __statewalk_custom(place->sends, NULL);
  }
}
