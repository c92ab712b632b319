// Circular, doubly linked lists whose entries are members of their items.
#pragma once

#include "types.h"

typedef struct _LIST_ENTRY {
    struct _LIST_ENTRY* Flink;
    struct _LIST_ENTRY* Blink;
} LIST_ENTRY, *PLIST_ENTRY;

// Windows has these only for drivers, so many clients bring their own. In C++ ours are templates,
// which give way to those. In C, define NDCM_NO_LIST_HELPERS.
#if !defined(NDCM_NO_LIST_HELPERS) && !defined(InitializeListHead)
#ifdef __cplusplus
#define NDCM_HELPER template <class = void>
#else
#define NDCM_HELPER static inline
#endif

NDCM_HELPER void InitializeListHead(PLIST_ENTRY head)
{
    head->Flink = head->Blink = head;
}

NDCM_HELPER BOOLEAN IsListEmpty(const LIST_ENTRY* head)
{
    return head->Flink == head;
}

NDCM_HELPER void InsertHeadList(PLIST_ENTRY head, PLIST_ENTRY entry)
{
    entry->Blink = head;
    entry->Flink = head->Flink;
    head->Flink = entry->Flink->Blink = entry;
}

NDCM_HELPER void InsertTailList(PLIST_ENTRY head, PLIST_ENTRY entry)
{
    InsertHeadList(head->Blink, entry);
}

/// Returns whether the list is empty now.
NDCM_HELPER BOOLEAN RemoveEntryList(PLIST_ENTRY entry)
{
    entry->Blink->Flink = entry->Flink;
    entry->Flink->Blink = entry->Blink;
    return entry->Flink == entry->Blink;
}

/// These two return the entry, or the head of an empty list.
NDCM_HELPER PLIST_ENTRY RemoveHeadList(PLIST_ENTRY head)
{
    LIST_ENTRY* const entry = head->Flink;
    RemoveEntryList(entry);
    return entry;
}

NDCM_HELPER PLIST_ENTRY RemoveTailList(PLIST_ENTRY head)
{
    return RemoveHeadList(head->Blink->Blink);
}

#undef NDCM_HELPER
#endif
