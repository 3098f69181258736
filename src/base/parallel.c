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
    Loop loop = {func, data, count, range, 0, NULL};
    GThread *threads[MAX_THREADS] = {0};
    guint extra = MIN(count / range, MAX_THREADS);
    for (guint i = 0; i < extra && i + 1 < g_get_num_processors(); i++)
        threads[i] = g_thread_try_new(NULL, work_until_done, &loop, NULL);

    for (guint begin; step(&loop, &begin);)
        observer->progress(observer, work, begin, count);
    for (guint i = 0; i < extra; i++)
        if (threads[i])
            g_thread_join(threads[i]);
    observer->progress(observer, work, count, count);

    if (loop.error)
        g_propagate_error(error, loop.error);
    return !loop.error;
}
