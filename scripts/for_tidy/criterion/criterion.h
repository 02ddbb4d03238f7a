// Stands before Criterion's header when clang-tidy runs. Criterion's assertion also reports to the runner, on
// paths of its own, and the analyser would spend most of a test's steps on those. Here it is a plain
// condition.
#include_next <criterion/criterion.h>

#undef cr_assert_impl
#define cr_assert_impl(Fail, Condition, name, message, values, ...)                                          \
    ((Condition) ? (void)0 : (cr_log_error("" __VA_ARGS__), Fail()))
