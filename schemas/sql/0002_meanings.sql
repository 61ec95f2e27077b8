-- What states mean, and inferences that follow each other within one build.
--
-- The tables of schema 1 keep their rows. Its events have none in the new ones,
-- which the views read as the paper's method, no label and coverage of their own.

-- One row for each event that names an inference's method. `inherits` is how
-- many inferences before it have coverage that still holds.
CREATE TABLE IF NOT EXISTS typed_methods (
    campaign String,
    inference_id UInt64,
    position UInt64,
    calibrated UInt8,
    method String,
    inherits UInt16
) ENGINE = ReplacingMergeTree ORDER BY (campaign, inference_id, position);

-- `part` counts from 1. The bytes of one field are parts with one name.
CREATE TABLE IF NOT EXISTS typed_places (
    campaign String,
    inference_id UInt64,
    part UInt32,
    name String,
    location String,
    witness UInt8
) ENGINE = ReplacingMergeTree ORDER BY (campaign, inference_id, part);

-- `texts` has the value of each part.
CREATE TABLE IF NOT EXISTS typed_meanings (
    campaign String,
    inference_id UInt64,
    state UInt32,
    label String,
    texts Array(String)
) ENGINE = ReplacingMergeTree ORDER BY (campaign, inference_id, state);

DROP TABLE IF EXISTS inferences;

CREATE VIEW IF NOT EXISTS inferences AS
SELECT campaign, inference, is_replay, last_epsilon AS epsilon, if(named_method = '', 'paper', named_method) AS method
FROM (
    SELECT campaign, inference_id, inference, is_replay, last_epsilon
    FROM (SELECT campaign, inference_id, inference, is_replay FROM typed_inferences FINAL) AS i
    ALL LEFT JOIN (
        SELECT campaign, inference_id, argMax(epsilon, ordinal) AS last_epsilon FROM typed_epsilons FINAL GROUP BY campaign, inference_id
    ) AS e USING (campaign, inference_id)
) AS named ALL LEFT JOIN (
    SELECT campaign, inference_id, argMax(method, calibrated) AS named_method FROM typed_methods GROUP BY campaign, inference_id
) AS m USING (campaign, inference_id);

DROP TABLE IF EXISTS states;

CREATE VIEW IF NOT EXISTS states AS
SELECT campaign, inference, state, digest, execution, step, at AS time, clock AS seconds, label
FROM (
    SELECT campaign, inference_id, inference, state, digest, execution, step, at, clock
    FROM (SELECT campaign, inference_id, state, digest, execution, step, at, clock FROM typed_states FINAL) AS s
    ALL INNER JOIN (SELECT campaign, inference_id, inference FROM typed_inferences FINAL) AS i USING (campaign, inference_id)
) AS named ALL LEFT JOIN (SELECT campaign, inference_id, state, label FROM typed_meanings FINAL) AS m USING (campaign, inference_id, state);

CREATE VIEW IF NOT EXISTS state_values AS
SELECT campaign, inference, state, name AS place, location,
    if(distinct_texts = 1, all_texts[1], arrayStringConcat(all_texts, ' / ')) AS value, only_witnesses AS witness, first_part AS rank
FROM (
    SELECT campaign, inference_id, state, name, location, min(part) AS first_part, min(witness) AS only_witnesses,
        uniqExact(part_text) AS distinct_texts, arraySort((t, p) -> p, groupArray(part_text), groupArray(part)) AS all_texts
    FROM (
        SELECT campaign, inference_id, state, part, part_text
        FROM (SELECT campaign, inference_id, state, texts FROM typed_meanings FINAL)
        ARRAY JOIN arrayEnumerate(texts) AS part, texts AS part_text
    ) AS m ALL INNER JOIN (
        SELECT campaign, inference_id, part, name, location, witness FROM typed_places FINAL
    ) AS p USING (campaign, inference_id, part)
    GROUP BY campaign, inference_id, state, name, location
) AS merged
ALL INNER JOIN (SELECT campaign, inference_id, inference FROM typed_inferences FINAL) AS i USING (campaign, inference_id);

-- The example is a seed's message if one takes the transition, or else a line of
-- text if one does; of those the shortest, and then the earliest.
CREATE VIEW IF NOT EXISTS arcs AS
SELECT campaign, inference, from_state, to_state, from_label, to_label, times, example AS message, first_execution AS execution, first_seconds AS seconds
FROM (
    SELECT campaign, inference, from_state, to_state, from_label, times, example, first_execution, first_seconds
    FROM (
        SELECT campaign, inference, from_state, to_state, count() AS times, min(execution) AS first_execution, min(seconds) AS first_seconds,
            argMin(message, (
                (campaign, message) NOT IN (SELECT campaign, arrayJoin(sent) FROM typed_executions WHERE task = 'calibrate' AND reason = 'requested'),
                NOT match(message, '^[ -~]*[!-~][ -~]*\\r?\\n$'), empty(message), length(message), execution, step
            )) AS example
        FROM transitions GROUP BY campaign, inference, from_state, to_state
    ) AS t ALL LEFT JOIN (SELECT campaign, inference, state AS from_state, label AS from_label FROM states) AS f USING (campaign, inference, from_state)
) AS half ALL LEFT JOIN (SELECT campaign, inference, state AS to_state, label AS to_label FROM states) AS l USING (campaign, inference, to_state);

DROP TABLE IF EXISTS coverage;

CREATE VIEW IF NOT EXISTS coverage AS
SELECT campaign, inference, edge, min(first_source) AS execution, min(first_at) AS time, min(first_clock) AS seconds
FROM (
    SELECT campaign, inference_id, toUInt32(bitShiftRight(hit, 8)) AS edge, min(source) AS first_source, min(at) AS first_at, min(clock) AS first_clock
    FROM (SELECT campaign, inference_id, source, at, clock, hits FROM typed_coverage FINAL)
    ARRAY JOIN hits AS hit
    GROUP BY campaign, inference_id, edge
) AS c ALL INNER JOIN (
    SELECT campaign, inference, toUInt64(heir - back) AS inference_id
    FROM (
        SELECT campaign, inference, inference_id AS heir, range(toUInt32(most) + 1) AS steps_back
        FROM (SELECT campaign, inference_id, inference FROM typed_inferences FINAL WHERE is_replay = 0) AS i
        ALL LEFT JOIN (
            SELECT campaign, inference_id, max(inherits) AS most FROM typed_methods GROUP BY campaign, inference_id
        ) AS m USING (campaign, inference_id)
    )
    ARRAY JOIN steps_back AS back
) AS heirs USING (campaign, inference_id)
GROUP BY campaign, inference, edge;
