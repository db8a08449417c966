/* Growable arrays. A zeroed vector is empty. Growing one moves its items. */
#pragma once

#include "base/memory.h"

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

static inline void *vector_grown(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (needed <= *capacity && items)
        return items;
    *capacity = MAX(MAX(needed, 8), *capacity * 2);
    return allocated(reallocarray(items, *capacity, item_size));
}

/* Makes room for `extra` more items, and gives the first of them. */
#define vector_reserve(vector, extra)                                                              \
    (((vector)->items = vector_grown((vector)->items, &(vector)->capacity,                         \
                                     (vector)->count + (extra), sizeof *(vector)->items)) +        \
     (vector)->count)

#define vector_push(vector, ...)                                                                   \
    do {                                                                                           \
        typeof(*(vector)->items) pushed_ = __VA_ARGS__;                                            \
        *vector_reserve(vector, 1) = pushed_;                                                      \
        (vector)->count++;                                                                         \
    } while (0)

/* Lengthens the vector with zeroed items until `index` is valid. */
#define vector_cover(vector, index)                                                                \
    do {                                                                                           \
        if ((index) >= (vector)->count) {                                                          \
            size_t added_ = (size_t)(index) + 1 - (vector)->count;                                 \
            memset(vector_reserve(vector, added_), 0, added_ * sizeof *(vector)->items);           \
            (vector)->count += added_;                                                             \
        }                                                                                          \
    } while (0)

#define vector_last(vector) ((vector)->items[(vector)->count - 1])

#define vector_each(item, vector)                                                                  \
    for (typeof(*(vector)->items) *item = (vector)->items;                                         \
         item && item < (vector)->items + (vector)->count; item++)

#define vector_sort(vector, compare)                                                               \
    do {                                                                                           \
        if ((vector)->count > 1)                                                                   \
            qsort((vector)->items, (vector)->count, sizeof *(vector)->items, compare);             \
    } while (0)

/* In a vector sorted by `key`: how many items have a key of at most `value`. */
#define vector_rank(vector, key, value)                                                            \
    ({                                                                                             \
        size_t low_ = 0, high_ = (vector)->count;                                                  \
        while (low_ < high_) {                                                                     \
            size_t middle_ = low_ + (high_ - low_) / 2;                                            \
            if ((vector)->items[middle_].key <= (value))                                           \
                low_ = middle_ + 1;                                                                \
            else                                                                                   \
                high_ = middle_;                                                                   \
        }                                                                                          \
        low_;                                                                                      \
    })

#define vector_free(vector)                                                                        \
    do {                                                                                           \
        free((vector)->items);                                                                     \
        (vector)->items = nullptr;                                                                 \
        (vector)->count = (vector)->capacity = 0;                                                  \
    } while (0)

/* Frees a local vector of any type at the end of its scope: `items` comes first. */
#define AUTO_VECTOR AUTO_FREE

typedef VECTOR(uint32_t) IdList;

/* Owns its strings. */
typedef VECTOR(char *) StringList;

static inline void string_list_deinit(StringList *list)
{
    vector_each(text, list)
        free(*text);
    vector_free(list);
}

static inline bool id_list_contains(const IdList *list, uint32_t wanted)
{
    vector_each(id, list)
        if (*id == wanted)
            return true;
    return false;
}
