#include "base/parallel.h"

enum {
    MAX_THREADS = 8,
};

typedef struct {
    ParallelFunc func;
    gpointer data;
    guint count;
    guint range;
    gint next;
    GError *error;
} Loop;

/* FALSE once there is nothing left to do. */
static gboolean step(Loop *loop, guint *begin)
{
    *begin = (guint)g_atomic_int_add(&loop->next, (int)loop->range);
    if (*begin >= loop->count || g_atomic_pointer_get(&loop->error))
        return FALSE;
    GError *error = NULL;
    if (!loop->func(loop->data, *begin, MIN(*begin + loop->range, loop->count), &error) &&
        !g_atomic_pointer_compare_and_exchange(&loop->error, NULL, error))
        g_error_free(error);
    return TRUE;
}

static gpointer work_until_done(gpointer loop)
{
    guint begin;
    while (step(loop, &begin))
        continue;
    return NULL;
}

gboolean parallel_for(guint count, guint range, ParallelFunc func, gpointer data,
                      Observer *observer, const char *work, GError **error)
{
    return parallel_for_threads(count > range ? g_get_num_processors() : 1, count, range, func,
                                data, observer, work, error);
}

gboolean parallel_for_threads(guint threads, guint count, guint range, ParallelFunc func,
                              gpointer data, Observer *observer, const char *work, GError **error)
{
    Loop loop = {func, data, count, range, 0, NULL};
    GThread *others[MAX_THREADS] = {0};
    guint extra = MIN(count ? (count - 1) / range : 0, MIN(threads, MAX_THREADS) - 1);
    for (guint i = 0; i < extra; i++)
        others[i] = g_thread_try_new(NULL, work_until_done, &loop, NULL);
    observer->progress(observer, work, 0, count);

    for (guint begin; step(&loop, &begin);)
        observer->progress(observer, work, begin, count);
    for (guint i = 0; i < extra; i++)
        if (others[i])
            g_thread_join(others[i]);
    observer->progress(observer, work, count, count);

    if (loop.error)
        g_propagate_error(error, loop.error);
    return !loop.error;
}
