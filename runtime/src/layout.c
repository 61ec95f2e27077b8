// Where globals and heap blocks lie in the images. Each gets the next free place, and all start anew once
// there is none.
#include "snapshot.h"

// From this size an object's pages coincide with stretches, so that its blank ones are known to be.
#define ALIGNED (16 * PAGE)

// end is the first offset that has never been given out, and size the bytes of the objects that have one.
static size_t end, size;

size_t swk_layout_size(void) { return size; }

void swk_list_set(struct swk_list *list, size_t index, struct swk_dump dump) {
  struct swk_record *record = &list->records[index];
  size -= record->placed ? record->dump.size : 0;
  *record = (struct swk_record){.dump = dump};
  if (dump.storage)
    list->first_unplaced = MIN(list->first_unplaced, index);
}

static void unplace(struct swk_list *list) {
  for (size_t i = 0; i < list->count; i++)
    swk_list_set(list, i, list->records[i].dump);
}

void swk_layout_reset(void) {
  unplace(&swk_segments);
  unplace(&swk_blocks);
  swk_written_forget();
  end = 0;
}

// Returns false if the image is too full of gaps.
static bool place(struct swk_list *list, size_t count, size_t largest, size_t budget) {
  size_t left_out = count;
  for (size_t i = list->first_unplaced; i < count; i++) {
    struct swk_record *record = &list->records[i];
    struct swk_dump *dump = &record->dump;
    if (record->placed || !dump->storage)
      continue;
    if (dump->size > largest || size + dump->size > budget) {
      left_out = MIN(left_out, i);
      continue;
    }
    size_t at = end + (dump->size >= ALIGNED ? (dump->address - end) % SWK_STRETCH : 0);
    if (at + dump->size > SWK_FRAMES_OFFSET)
      return false;
    dump->offset = at;
    end = at + dump->size;
    size += dump->size;
    record->placed = true;
    record->watched = swk_written_watch(dump->address, dump->size);
  }
  list->first_unplaced = left_out;
  return true;
}

static bool place_all(size_t budget) {
  return size <= budget && place(&swk_segments, swk_segments.count, budget, budget) &&
         place(&swk_blocks, swk_listed_blocks(), SWK_MAX_REGION, budget);
}

// Gives a place to what is new, while all fits in budget bytes. Returns whether everything has one.
bool swk_layout_place(size_t budget) {
  if (!place_all(budget)) {
    swk_layout_reset();
    place_all(budget);
  }
  return swk_segments.first_unplaced == swk_segments.count && swk_blocks.first_unplaced == swk_blocks.count;
}
