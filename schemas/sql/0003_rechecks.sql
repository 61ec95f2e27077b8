-- What later builds have made of a finding. One that was never rechecked has no row, and an empty verdict in the view.

CREATE TABLE IF NOT EXISTS typed_rechecks (
    campaign String,
    signature String,
    recheck UInt32,
    verdict String
) ENGINE = ReplacingMergeTree(recheck) ORDER BY (campaign, signature);

DROP TABLE IF EXISTS findings;

CREATE VIEW IF NOT EXISTS findings AS
SELECT campaign, signature, kind, title, signal, stack, input, first_replies AS replies, output, reruns, reproduced,
    first_execution AS execution, at AS time, clock AS seconds, verdict
FROM (
    SELECT campaign, job, job_step, signature, kind, title, signal, stack, input, output, reruns, reproduced, at, clock, verdict
    FROM (
        SELECT campaign, job, job_step, signature, kind, title, signal, stack, input, output, reruns, reproduced, at, clock
        FROM typed_findings FINAL
    ) AS found ALL LEFT JOIN (SELECT campaign, signature, verdict FROM typed_rechecks FINAL) AS r USING (campaign, signature)
) AS f ALL LEFT JOIN (
    SELECT campaign, job, job_step, min(execution) AS first_execution, argMin(replies, execution) AS first_replies
    FROM typed_executions WHERE reason = 'finding' OR reason = 'requested' AND outcome != 'ok' GROUP BY campaign, job, job_step
) AS e USING (campaign, job, job_step);
