-- The raw_ tables are the archive. The typed_ tables are made from them, and are
-- made again if dropped. Only the views are promised to users.
--
-- A batch that is stored twice changes no answer: tables replace rows with an
-- equal key, and views read with FINAL, except for `paths`. Where a job ran
-- twice, the first result wins: `rank` falls as the position in the log rises.
--
-- All of this must run on ClickHouse 18.16 too.

-- A stream is a campaign's log (0) or the result of a replay (its ID). `body` is
-- msgpack without the dumps, which belong at `dump_offsets`. It is compressed
-- with zstd if it is shorter than `packed_size`. `size` and `checksum` (CRC-32)
-- are those of the whole body. An undecodable event is kept as it came, with an `error`.
-- Every position has a row, so that a lost one shows: one with no event has the kind 'chunk'.
CREATE TABLE IF NOT EXISTS raw_events (
    campaign String,
    stream UInt64,
    position UInt64,
    nanoseconds Int64,
    kind String,
    version UInt32,
    size UInt32,
    checksum UInt32,
    packed_size UInt32,
    body String,
    dump_offsets Array(UInt32),
    dump_hashes Array(String),
    error String
) ENGINE = ReplacingMergeTree ORDER BY (campaign, stream, position) SETTINGS index_granularity = 128;

CREATE TABLE IF NOT EXISTS raw_dumps (
    hash String,
    packed_size UInt32,
    body String
) ENGINE = ReplacingMergeTree ORDER BY hash SETTINGS index_granularity = 16;

-- A row of a _progress table is written after everything up to its position is stored.
CREATE TABLE IF NOT EXISTS raw_progress (
    campaign String,
    stream UInt64,
    position UInt64,
    nanoseconds Int64
) ENGINE = ReplacingMergeTree(position) ORDER BY (campaign, stream);

CREATE TABLE IF NOT EXISTS typed_progress (
    campaign String,
    stream UInt64,
    position UInt64,
    nanoseconds Int64,
    elapsed Int64,
    batch UInt64
) ENGINE = ReplacingMergeTree ORDER BY (campaign, stream, position, batch);

CREATE TABLE IF NOT EXISTS typed_sessions (
    campaign String,
    position UInt64,
    at DateTime,
    command Array(String),
    dir String,
    tool String,
    build String,
    random_seed UInt64,
    trace_all UInt8
) ENGINE = ReplacingMergeTree ORDER BY (campaign, position);

CREATE TABLE IF NOT EXISTS typed_inferences (
    campaign String,
    inference String,
    inference_id UInt64,
    is_replay UInt8
) ENGINE = ReplacingMergeTree(inference_id) ORDER BY (campaign, inference);

CREATE TABLE IF NOT EXISTS typed_epsilons (
    campaign String,
    inference_id UInt64,
    ordinal UInt64,
    at DateTime,
    clock Float64,
    epsilon UInt32
) ENGINE = ReplacingMergeTree ORDER BY (campaign, inference_id, ordinal);

CREATE TABLE IF NOT EXISTS typed_jobs (
    campaign String,
    job UInt64,
    rank UInt64,
    at DateTime,
    clock Float64,
    task String,
    parent Int64,
    target_state UInt32,
    prefix UInt32
) ENGINE = ReplacingMergeTree(rank) ORDER BY (campaign, job);

CREATE TABLE IF NOT EXISTS typed_results (
    campaign String,
    job UInt64,
    rank UInt64,
    clock Float64,
    executed UInt64,
    published UInt64,
    sent UInt64,
    crashed UInt64,
    timed_out UInt64,
    duration Float64,
    operator_names Array(String),
    operator_counts Array(UInt32)
) ENGINE = ReplacingMergeTree(rank) ORDER BY (campaign, job);

CREATE TABLE IF NOT EXISTS typed_executions (
    campaign String,
    job UInt64,
    job_step UInt64,
    rerun UInt32,
    rank UInt64,
    execution UInt64,
    at DateTime,
    clock Float64,
    task String,
    reason String,
    outcome String,
    parent Int64,
    operators Array(String),
    delivered UInt32,
    duration Float64,
    edges UInt32,
    truncated UInt8,
    sent Array(String),
    replies Array(String),
    snapshot_steps Array(UInt32),
    snapshot_moments Array(UInt8),
    snapshot_changes Array(UInt32),
    snapshot_dumps Array(String)
) ENGINE = ReplacingMergeTree(rank) ORDER BY (campaign, job, job_step, rerun) SETTINGS index_granularity = 1024;

CREATE TABLE IF NOT EXISTS typed_coverage (
    campaign String,
    inference_id UInt64,
    source UInt64,
    at DateTime,
    clock Float64,
    hits Array(UInt32)
) ENGINE = ReplacingMergeTree ORDER BY (campaign, inference_id, source) SETTINGS index_granularity = 128;

CREATE TABLE IF NOT EXISTS typed_paths (
    campaign String,
    inference_id UInt64,
    batch UInt64,
    position UInt64,
    execution UInt64,
    at DateTime,
    clock Float64,
    outcome String,
    states Array(UInt32),
    sent Array(String)
) ENGINE = MergeTree ORDER BY (campaign, inference_id, execution) SETTINGS index_granularity = 1024;

CREATE TABLE IF NOT EXISTS typed_states (
    campaign String,
    inference_id UInt64,
    state UInt32,
    digest String,
    execution UInt64,
    step UInt32,
    at DateTime,
    clock Float64
) ENGINE = ReplacingMergeTree ORDER BY (campaign, inference_id, state);

CREATE TABLE IF NOT EXISTS typed_findings (
    campaign String,
    signature String,
    rank UInt64,
    job UInt64,
    job_step UInt64,
    at DateTime,
    clock Float64,
    kind String,
    title String,
    signal Int32,
    stack Array(String),
    input Array(String),
    output String,
    reruns UInt32,
    reproduced UInt32
) ENGINE = ReplacingMergeTree(rank) ORDER BY (campaign, signature);

CREATE VIEW IF NOT EXISTS campaigns AS
SELECT campaign, started, seconds, sessions, executions, messages, last_command AS command, last_build AS build
FROM (
    SELECT campaign, min(at) AS started, count() AS sessions,
        argMax(command, position) AS last_command, argMax(build, position) AS last_build
    FROM typed_sessions FINAL GROUP BY campaign
) AS s ALL LEFT JOIN (
    SELECT campaign, max(clock) AS seconds, sum(executed) AS executions, sum(sent) AS messages
    FROM typed_results FINAL GROUP BY campaign
) AS r USING (campaign);

CREATE VIEW IF NOT EXISTS sessions AS
SELECT campaign, at AS time, command, dir, tool, build, random_seed, trace_all FROM typed_sessions FINAL;

CREATE VIEW IF NOT EXISTS inferences AS
SELECT campaign, inference, is_replay, last_epsilon AS epsilon
FROM (SELECT campaign, inference_id, inference, is_replay FROM typed_inferences FINAL) AS i
ALL LEFT JOIN (
    SELECT campaign, inference_id, argMax(epsilon, ordinal) AS last_epsilon FROM typed_epsilons FINAL GROUP BY campaign, inference_id
) AS e USING (campaign, inference_id);

CREATE VIEW IF NOT EXISTS epsilons AS
SELECT campaign, inference, at AS time, clock AS seconds, epsilon
FROM (SELECT campaign, inference_id, at, clock, epsilon FROM typed_epsilons FINAL) AS e
ALL INNER JOIN (SELECT campaign, inference_id, inference FROM typed_inferences FINAL) AS i USING (campaign, inference_id);

CREATE VIEW IF NOT EXISTS jobs AS
SELECT campaign, job, at AS time, clock AS seconds, task, parent, target_state, prefix, done,
    executed AS executions, published, sent AS messages, crashed AS crashes, timed_out AS timeouts, duration
FROM (SELECT campaign, job, at, clock, task, parent, target_state, prefix FROM typed_jobs FINAL) AS j
ALL LEFT JOIN (
    SELECT campaign, job, 1 AS done, executed, published, sent, crashed, timed_out, duration FROM typed_results FINAL
) AS r USING (campaign, job);

CREATE VIEW IF NOT EXISTS operators AS
SELECT campaign, job, operator, executions
FROM (SELECT campaign, job, operator_names, operator_counts FROM typed_results FINAL)
ARRAY JOIN operator_names AS operator, operator_counts AS executions;

CREATE VIEW IF NOT EXISTS executions AS
SELECT campaign, execution, at AS time, clock AS seconds, job, task, reason, outcome, parent, operators,
    sent AS input, delivered, duration, edges, truncated
FROM typed_executions FINAL;

CREATE VIEW IF NOT EXISTS messages AS
SELECT campaign, execution, toUInt32(place - 1) AS step, message, reply
FROM (SELECT campaign, execution, sent, replies FROM typed_executions FINAL)
ARRAY JOIN arrayEnumerate(replies) AS place, arraySlice(arrayPushFront(sent, ''), 1, length(replies)) AS message, replies AS reply;

CREATE VIEW IF NOT EXISTS snapshots AS
SELECT campaign, execution, step, if(moment_code = 1, 'send', 'wait') AS moment, changed_bytes, dump
FROM (SELECT campaign, execution, snapshot_steps, snapshot_moments, snapshot_changes, snapshot_dumps FROM typed_executions FINAL)
ARRAY JOIN snapshot_steps AS step, snapshot_moments AS moment_code, snapshot_changes AS changed_bytes, snapshot_dumps AS dump;

CREATE VIEW IF NOT EXISTS dumps AS
SELECT hash AS dump, packed_size AS size FROM raw_dumps FINAL;

CREATE VIEW IF NOT EXISTS states AS
SELECT campaign, inference, state, digest, execution, step, at AS time, clock AS seconds
FROM (SELECT campaign, inference_id, state, digest, execution, step, at, clock FROM typed_states FINAL) AS s
ALL INNER JOIN (SELECT campaign, inference_id, inference FROM typed_inferences FINAL) AS i USING (campaign, inference_id);

-- FINAL would make this view, which most queries read, three times slower on
-- 18.16. Instead, each attempt at a batch has a random number. Those that were
-- completed are put in order of their last position, and each answers only for
-- the positions after the one before it. It has all of those, since every batch
-- starts where a completed one ended.
CREATE VIEW IF NOT EXISTS paths AS
SELECT campaign, inference, execution, at AS time, clock AS seconds, outcome, states, sent AS messages
FROM typed_paths
ANY LEFT JOIN (
    SELECT batch, inference_id, inference, previous_end
    FROM (
        SELECT campaign, stream, batch, previous_end
        FROM (
            SELECT campaign, stream, arraySort(groupArray(position)) AS ends,
                arraySort((b, p) -> (p, b), groupArray(batch), groupArray(position)) AS batches
            FROM typed_progress FINAL GROUP BY campaign, stream
        )
        ARRAY JOIN batches AS batch, arrayPushFront(arrayPopBack(ends), 0) AS previous_end
    ) AS b ALL INNER JOIN (
        SELECT campaign, inference_id * is_replay AS stream, inference_id, inference FROM typed_inferences FINAL
    ) AS i USING (campaign, stream)
) AS owners USING (batch, inference_id)
WHERE inference != '' AND position > previous_end;

CREATE VIEW IF NOT EXISTS transitions AS
SELECT campaign, inference, execution, step, from_state, to_state, message, outcome, time, seconds
FROM paths
ARRAY JOIN arrayEnumerate(arrayPopFront(states)) AS step, arrayPopBack(states) AS from_state, arrayPopFront(states) AS to_state,
    messages AS message;

CREATE VIEW IF NOT EXISTS coverage AS
SELECT campaign, inference, edge, execution, time, seconds
FROM (
    SELECT campaign, inference_id, toUInt32(bitShiftRight(hit, 8)) AS edge, min(source) AS execution, min(at) AS time, min(clock) AS seconds
    FROM (SELECT campaign, inference_id, source, at, clock, hits FROM typed_coverage FINAL)
    ARRAY JOIN hits AS hit
    GROUP BY campaign, inference_id, edge
) AS c
ALL INNER JOIN (SELECT campaign, inference_id, inference FROM typed_inferences FINAL) AS i USING (campaign, inference_id);

CREATE VIEW IF NOT EXISTS findings AS
SELECT campaign, signature, kind, title, signal, stack, input, first_replies AS replies, output, reruns, reproduced,
    first_execution AS execution, at AS time, clock AS seconds
FROM (
    SELECT campaign, job, job_step, signature, kind, title, signal, stack, input, output, reruns, reproduced, at, clock
    FROM typed_findings FINAL
) AS f ALL LEFT JOIN (
    SELECT campaign, job, job_step, min(execution) AS first_execution, argMin(replies, execution) AS first_replies
    FROM typed_executions WHERE reason = 'finding' OR reason = 'requested' AND outcome != 'ok' GROUP BY campaign, job, job_step
) AS e USING (campaign, job, job_step);

CREATE VIEW IF NOT EXISTS events AS
SELECT campaign, position, toDateTime(intDiv(nanoseconds, 1000000000)) AS time, kind, size, error
FROM raw_events FINAL WHERE stream = 0 AND kind != 'chunk';
