#include "base/threads.h"

#include "base/budget.h"
#include "base/relay.h"

#include <criterion/criterion.h>
#include <sched.h>
#include <stdatomic.h>

typedef struct {
    atomic_bool all_started;
    cpu_set_t allowed[4];
} Placement;

static void note_allowed_cores(void *context, int lane) {
    Placement *placement = context;
    if (lane == 0)
        placement->all_started = true;
    while (!placement->all_started)
        sched_yield();
    sched_getaffinity(0, sizeof(cpu_set_t), &placement->allowed[lane]);
}

Test(threads, may_run_on_every_core_that_the_process_may) {
    cpu_set_t before;
    cr_assert_eq(sched_getaffinity(0, sizeof before, &before), 0);
    Placement placement = {0};
    threads_run(4, note_allowed_cores, &placement);
    for (int lane = 0; lane < 4; lane++)
        cr_assert(CPU_EQUAL(&placement.allowed[lane], &before), "lane %d", lane);
}

static bool fail_late_items(void *context, int lane, size_t item, Error *error) {
    (void)context, (void)lane;
    return item < 700 || FAIL(error, "%zu", item);
}

static bool count_in_order(void *context, int lane, size_t item, Error *error) {
    (void)lane;
    return item == (*(size_t *)context)++ || FAIL(error, "out of order");
}

Test(relay, keeps_order_and_reports_the_earliest_failure) {
    const RelayStep steps[] = {{fail_late_items, false}, {count_in_order, true}};
    for (int lanes = 1; lanes <= 7; lanes += 3) {
        size_t passed = 0;
        Error error;
        cr_assert_not(relay_run(steps, 2, &passed, 1000, lanes, &error));
        cr_assert_str_eq(error.message, "700");
        cr_assert_eq(passed, 700);
    }
}

typedef struct {
    Budget budget;
    atomic_size_t held, overdrafts, turns;
} Account;

static void spend(void *context, int lane) {
    Account *account = context;
    size_t amount = lane == 0 ? 500 : 40;
    for (int k = 0; k < 200; k++, account->turns++) {
        budget_take(&account->budget, amount);
        size_t held = atomic_fetch_add(&account->held, amount) + amount;
        account->overdrafts += held > 100 && held != amount;
        sched_yield();
        account->held -= amount;
        budget_return(&account->budget, amount);
    }
}

Test(budget, is_overdrawn_only_by_a_request_that_runs_alone) {
    Account account = {.budget = budget_of(100)};
    threads_run(6, spend, &account);
    cr_assert_eq(account.turns, 1200);
    cr_assert_eq(account.overdrafts, 0);
}
