
ALTER TABLE syncunit.apply ADD side_writes jsonb NOT NULL DEFAULT '[]';
COMMENT ON COLUMN syncunit.apply.side_writes IS 'The other tables that its triggers wrote';

ALTER TABLE syncunit.entity_table ADD with_heirs boolean NOT NULL DEFAULT false;
COMMENT ON COLUMN syncunit.entity_table.with_heirs IS 'Whether rows of inheriting tables may count';

CREATE TABLE syncunit.shown_run (
    run_id   bigint NOT NULL,
    shown_at timestamptz NOT NULL
);
CREATE INDEX ON syncunit.shown_run (run_id);
ALTER TABLE syncunit.shown_run REPLICA IDENTITY FULL;
SELECT pg_extension_config_dump('syncunit.shown_run', '');
COMMENT ON TABLE syncunit.shown_run IS 'Internal: the runs that await a review';
COMMENT ON COLUMN syncunit.shown_run.run_id IS 'Internal: numbers the runs';
COMMENT ON COLUMN syncunit.shown_run.shown_at IS 'When its report or export was made';
