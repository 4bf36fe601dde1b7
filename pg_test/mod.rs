//! Tests that run inside a backend, of what SQL cannot reach directly.

#[pgrx::pg_schema]
mod tests {
    use engine::error::Code;
    use engine::session::{
        Batch, Snapshot, Spool, Value, {self},
    };
    use engine::sql::Sql;
    use pgrx::pg_test;

    /// Our encoders read the common types in place. PostgreSQL's send function is the oracle.
    fn assert_sent_alike(send: &'static str, values: &'static str) {
        let query = sql!("SELECT v, {send}(v) FROM ({values}) t(v)", send, values);
        let compare = || {
            let (mut cursor, mut batch, mut rows) =
                (query.into_cursor(Batch::FIRST_FETCH)?, Batch::default(), 0);
            while cursor.next(&mut batch).map(|()| !batch.is_empty())? {
                (0..batch.len())
                    .map(|row| batch.row(row))
                    .for_each(|row| assert_eq!(row.field(0), row.field(1), "{send}"));
                rows += batch.len();
            }
            cursor.close().map(|()| rows)
        };
        assert!(Snapshot::pin(compare).unwrap() > 1);
    }

    #[pg_test]
    fn numerics_are_encoded_as_postgresql_sends_them() {
        assert_sent_alike(
            "numeric_send",
            "SELECT round((m || 'e' || e)::numeric, s) FROM unnest('{0, 1, -1, 9999, -1234.56789}'::text[]) m,
                    generate_series(-300, 300, 7) e, unnest('{0, 2, 63, 64, 400}'::int[]) s
             UNION ALL SELECT unnest('{NaN, Infinity, -Infinity, NULL}'::numeric[])",
        );
    }

    #[pg_test]
    fn other_types_are_encoded_as_postgresql_sends_them() {
        assert_sent_alike("boolsend", "VALUES (true), (false)");
        assert_sent_alike("int2send", "VALUES (-2::int2), (300::int2)");
        assert_sent_alike("int4send", "VALUES (-2), (70000)");
        assert_sent_alike("float4send", "VALUES ('-0'::float4), (1.5::float4)");
        assert_sent_alike("float8send", "VALUES ('NaN'::float8), (-1.5)");
        assert_sent_alike("date_send", "VALUES ('1999-12-31'::date), ('infinity')");
        assert_sent_alike("timestamptz_send", "VALUES (now()), ('-infinity')");
        assert_sent_alike("cash_send", "VALUES ('-1'::money), ('1')");
        assert_sent_alike("uuid_send", "VALUES (md5('a')::uuid), (NULL)");
        assert_sent_alike("textsend", "VALUES (''), (repeat('ab', 9999))");
    }

    #[pg_test]
    fn a_spool_on_disk_outlives_a_failed_subtransaction() {
        let spool = Spool::of(engine::columns!(id: INT8, text: TEXT)).unwrap();
        let failed = session::subtransaction(|| {
            (0..50_000)
                .try_for_each(|id| spool.push(&[Value::Int(id), Value::Text("a value that takes room")]))?;
            sql!("SELECT 1 / min(id) FROM {spool}", spool).run()
        });
        assert!(failed.unwrap().unwrap_err().is(Code::DivisionByZero));
        let first = |part: Spool| sql!("SELECT min(id) FROM {part}", part).first_int().unwrap();
        assert_eq!(
            [first(spool.take(30_000)), first(spool.take(30_000)), first(spool.take(1))],
            [Some(0), Some(30_000), None]
        );
    }

    #[pg_test]
    fn an_error_in_a_callback_ends_the_statement_at_once() {
        // A sequence counts the trigger's calls, since no rollback takes that back.
        for statement in [
            sql!("CREATE TABLE public.written (n int)"),
            sql!("CREATE SEQUENCE public.fired"),
            sql!(
                "CREATE FUNCTION public.fire() RETURNS trigger LANGUAGE plpgsql AS
                 'BEGIN PERFORM nextval(''public.fired''); RETURN NULL; END'"
            ),
            sql!("CREATE TRIGGER fire AFTER INSERT ON public.written EXECUTE FUNCTION public.fire()"),
        ] {
            statement.run().unwrap();
        }
        let insert = sql!("INSERT INTO public.written SELECT generate_series(1, 3) RETURNING n");
        let failed = session::subtransaction(|| insert.each(|_| sql!("SELECT 1 / 0").run()));
        assert!(failed.unwrap().unwrap_err().is(Code::DivisionByZero));
        assert_eq!(sql!("SELECT nextval('public.fired')").first_int().unwrap(), Some(1));
    }

    #[pg_test]
    fn any_text_stays_text() {
        for text in ["", "'", "\\'", "\"; --", "{text}", "é\n$1"] {
            assert_eq!(
                sql!("SELECT {text}::text", text = Sql::text(text)).first_text().unwrap().as_deref(),
                Some(text)
            );
        }
    }
}

#[cfg(test)]
pub mod pg_test {
    pub fn setup(_options: Vec<&str>) {}

    pub fn postgresql_conf_options() -> Vec<&'static str> {
        Vec::new()
    }
}
