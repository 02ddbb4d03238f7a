// A memory allowance that threads share, so that a batch of huge pictures is not held all at once.
#pragma once

#include <pthread.h>
#include <stddef.h>

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t returned;
    size_t total;
    size_t taken;
} Budget;

Budget budget_of(size_t total);

// Waits until `bytes` fit. A request for more than the total waits until it is alone. NULL has no limit.
void budget_take(Budget *budget, size_t bytes);
void budget_return(Budget *budget, size_t bytes);
