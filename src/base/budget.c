#include "base/budget.h"

Budget budget_of(size_t total) {
    return (Budget){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, total, 0};
}

void budget_take(Budget *budget, size_t bytes) {
    if (!budget || bytes == 0)
        return;
    pthread_mutex_lock(&budget->lock);
    while (budget->taken > 0 && budget->taken + bytes > budget->total)
        pthread_cond_wait(&budget->returned, &budget->lock);
    budget->taken += bytes;
    pthread_mutex_unlock(&budget->lock);
}

void budget_return(Budget *budget, size_t bytes) {
    if (!budget || bytes == 0)
        return;
    pthread_mutex_lock(&budget->lock);
    budget->taken -= bytes;
    pthread_cond_broadcast(&budget->returned);
    pthread_mutex_unlock(&budget->lock);
}
