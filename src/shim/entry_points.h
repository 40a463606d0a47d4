/*
 * Every function that SQL can call. entry_points.c exports each as rollup_NAME and hands it to the C++ function
 * rollup_entry_NAME.
 */
#pragma once

#define ROLLUP_ENTRY_POINTS(X) \
    X(create)                  \
    X(would_change)            \
    X(adopt)                   \
    X(dependents)              \
    X(move_source)             \
    X(alter)                   \
    X(refresh)                 \
    X(drop)                    \
    X(drop_unless_sealed)      \
    X(verify)                  \
    X(scheduled_refresh)       \
    X(seal)                    \
    X(unseal)                  \
    X(is_sealed)               \
    X(late)                    \
    X(seals)                   \
    X(expire)                  \
    X(retain)                  \
    X(retention)               \
    X(drill)                   \
    X(trace)                   \
    X(culprits)                \
    X(attempt)                 \
    X(bundle)                  \
    X(wait)                    \
    X(notify)                  \
    X(uuid)                    \
    X(dependencies)            \
    X(explain)                 \
    X(explain_shards)          \
    X(shards)                  \
    X(shards_here)             \
    X(on_shard)                \
    X(shard_rows)              \
    X(is_answered)             \
    X(may_read_shards)         \
    X(list)                    \
    X(status)                  \
    X(measures)                \
    X(advise)                  \
    X(savings)                 \
    X(capture)                 \
    X(copying)                 \
    X(lock_for_update)         \
    X(update_from_0_1)         \
    X(guard)                   \
    X(ddl_event)               \
    X(live_handler)            \
    X(batch_in)                \
    X(batch_out)               \
    X(discrete_percentiles)    \
    X(continuous_percentiles)  \
    X(commonest)               \
    X(resume_step)             \
    X(resume_state)            \
    X(image)                   \
    X(hash)                    \
    X(hash_image)              \
    X(first)                   \
    X(single)                  \
    X(trunc_timestamptz)       \
    X(trunc_timestamp)         \
    X(date_of_timestamptz)     \
    X(finite_step)             \
    X(finite_final)            \
    X(signed_sum_final)        \
    X(finite_serialize)        \
    X(finite_deserialize)      \
    X(finite_combine)          \
    X(tally_numeric)           \
    X(tally_float)             \
    X(tally_interval)          \
    X(tally_varbit)            \
    X(tally_merge)             \
    X(tally_count)             \
    X(tally_sum)               \
    X(tally_bits)              \
    X(exact_step)              \
    X(exact_combine)           \
    X(exact_serialize)         \
    X(exact_deserialize)       \
    X(exact_final)             \
    X(to_float)                \
    X(leaders_step)            \
    X(leaders_values)          \
    X(leaders_counts)          \
    X(merge_leaders)           \
    X(merge_leader_counts)     \
    X(pick_first)              \
    X(pick_last)               \
    X(pick_head)               \
    X(pick_combine)            \
    X(pick_serialize)          \
    X(pick_deserialize)        \
    X(pick_final)              \
    X(leading_rows_step)       \
    X(leading_rows_final)      \
    X(merge_leading_rows)      \
    X(leading_field)           \
    X(spare_fields)            \
    X(merge_run)               \
    X(runs_step)               \
    X(runs_discrete)           \
    X(runs_continuous)         \
    X(runs_commonest)          \
    X(listed_as)

#define ROLLUP_DECLARE_ENTRY(name) Datum rollup_entry_##name(FunctionCallInfo fcinfo);

#ifdef __cplusplus
extern "C" {
#endif

ROLLUP_ENTRY_POINTS(ROLLUP_DECLARE_ENTRY)

struct OutputPluginCallbacks;

void rollup_entry_init(void);
void rollup_entry_plugin(struct OutputPluginCallbacks* callbacks);
void rollup_entry_launcher(Datum argument);
void rollup_entry_worker(Datum argument);
void rollup_entry_decoder(Datum argument);
void rollup_entry_mender(Datum argument);

#ifdef __cplusplus
}
#endif
