--
-- PostgreSQL database dump
--



SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: design; Type: SCHEMA; Schema: -; Owner: kept
--

CREATE SCHEMA design;


ALTER SCHEMA design OWNER TO kept;

--
-- Name: postgres_fdw; Type: EXTENSION; Schema: -; Owner: -
--

CREATE EXTENSION IF NOT EXISTS postgres_fdw WITH SCHEMA public;


--
-- Name: EXTENSION postgres_fdw; Type: COMMENT; Schema: -; Owner: 
--

COMMENT ON EXTENSION postgres_fdw IS 'foreign-data wrapper for remote PostgreSQL servers';


--
-- Name: syncunit; Type: EXTENSION; Schema: -; Owner: -
--

CREATE EXTENSION IF NOT EXISTS syncunit WITH SCHEMA public;


--
-- Name: EXTENSION syncunit; Type: COMMENT; Schema: -; Owner: 
--

COMMENT ON EXTENSION syncunit IS 'compare with another database and apply the chosen changes';


--
-- Name: syncunit_capture; Type: SCHEMA; Schema: -; Owner: kept
--

CREATE SCHEMA syncunit_capture;


ALTER SCHEMA syncunit_capture OWNER TO kept;

--
-- Name: SCHEMA syncunit_capture; Type: COMMENT; Schema: -; Owner: kept
--

COMMENT ON SCHEMA syncunit_capture IS 'The keys of changed rows, for databases that follow this one by syncunit';


--
-- Name: witness; Type: SCHEMA; Schema: -; Owner: kept
--

CREATE SCHEMA witness;


ALTER SCHEMA witness OWNER TO kept;

--
-- Name: acknowledge(text, bigint, bigint, bigint, bigint); Type: FUNCTION; Schema: syncunit_capture; Owner: kept
--

CREATE FUNCTION syncunit_capture.acknowledge(reader_name text, has bigint, wants bigint, old_token bigint, new_token bigint) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    slowest record;
BEGIN
    LOCK syncunit_capture.reader IN EXCLUSIVE MODE;
    -- A restored dump brings the transaction ids of another server.
    UPDATE syncunit_capture.reader
    SET horizon = least(coalesce(has, horizon), wants), read_at = now(),
        since = least(since, txid_current()), pruned = CASE WHEN pruned > txid_current() THEN 0 ELSE pruned END,
        tokens = (SELECT array_agg(t) FROM unnest(tokens) WITH ORDINALITY u(t, n) WHERE n > cardinality(tokens) - 100 OR t = old_token)
                 || new_token
    WHERE name = reader_name AND pg_has_role(session_user, role, 'MEMBER');
    FOR slowest IN
        SELECT tap, min(horizon) AS horizon FROM syncunit_capture.reader GROUP BY tap HAVING bool_or(name = reader_name)
    LOOP
        DELETE FROM syncunit_capture.log WHERE tap = slowest.tap AND txid < slowest.horizon;
        DELETE FROM syncunit_capture.log WHERE tap = slowest.tap AND txid >= txid_snapshot_xmax(txid_current_snapshot());
        UPDATE syncunit_capture.reader SET pruned = slowest.horizon WHERE tap = slowest.tap AND pruned < slowest.horizon;
    END LOOP;
END
$$;


ALTER FUNCTION syncunit_capture.acknowledge(reader_name text, has bigint, wants bigint, old_token bigint, new_token bigint) OWNER TO kept;

--
-- Name: note_loss(); Type: FUNCTION; Schema: syncunit_capture; Owner: kept
--

CREATE FUNCTION syncunit_capture.note_loss() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    BEGIN
        IF TG_OP = 'TRUNCATE' THEN
            INSERT INTO syncunit_capture.log (tap, op) SELECT DISTINCT tap, 'lost' FROM syncunit_capture.reader;
        ELSE
            -- Transaction ids that lie ahead are those of a restored dump, which is a gap by itself.
            INSERT INTO syncunit_capture.log (tap, op)
            SELECT DISTINCT g.tap, 'lost'
            FROM gone g JOIN (SELECT tap, min(horizon) AS horizon FROM syncunit_capture.reader GROUP BY tap) r USING (tap)
            WHERE g.txid >= r.horizon AND (g.txid < txid_snapshot_xmax(txid_current_snapshot()) OR g.txid = txid_current());
        END IF;
        RETURN NULL;
    END
    $$;


ALTER FUNCTION syncunit_capture.note_loss() OWNER TO kept;

--
-- Name: syncunit_1013165201964309(); Type: FUNCTION; Schema: syncunit_capture; Owner: kept
--

CREATE FUNCTION syncunit_capture.syncunit_1013165201964309() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET "TimeZone" TO 'UTC'
    SET "DateStyle" TO 'ISO, MDY'
    SET "IntervalStyle" TO 'postgres'
    SET extra_float_digits TO '3'
    SET bytea_output TO 'hex'
    SET lc_monetary TO 'C'
    SET standard_conforming_strings TO 'on'
    AS $$
#variable_conflict use_column
DECLARE
    probe    record;
    old_key  text[];
    new_key  text[];
    kept     jsonb;
    applying text;
    editor   text;
BEGIN
    -- Whatever becomes of the table, the write goes through. An entry without a key asks for a full compare.
    IF TG_OP = 'TRUNCATE' THEN
        INSERT INTO syncunit_capture.log (tap, op) VALUES (1013165201964309, 'truncate');
        RETURN NULL;
    END IF;
    BEGIN
        old_key := ARRAY[(CASE WHEN num_nulls(OLD."code") = 0 THEN concat(OLD."code") END COLLATE "default")]::text[];
        new_key := ARRAY[(CASE WHEN num_nulls(NEW."code") = 0 THEN concat(NEW."code") END COLLATE "default")]::text[];
    EXCEPTION WHEN OTHERS THEN NULL;
    END;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO syncunit_capture.log (tap, op, key, old, by)
        VALUES (1013165201964309, coalesce(applying, CASE WHEN TG_OP = 'UPDATE' AND old_key = new_key THEN 'update' ELSE 'delete' END),
                old_key, kept, editor);
    END IF;
    IF TG_OP = 'INSERT' OR TG_OP = 'UPDATE' AND old_key <> new_key THEN
        INSERT INTO syncunit_capture.log (tap, op, key, by) VALUES (1013165201964309, coalesce(applying, 'insert'), new_key, editor);
    END IF;
    RETURN NULL;
END
$$;


ALTER FUNCTION syncunit_capture.syncunit_1013165201964309() OWNER TO kept;

--
-- Name: syncunit_294204688054624(); Type: FUNCTION; Schema: syncunit_tap; Owner: postgres
--

CREATE FUNCTION syncunit_tap.syncunit_294204688054624() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET "TimeZone" TO 'UTC'
    SET "DateStyle" TO 'ISO, MDY'
    SET "IntervalStyle" TO 'postgres'
    SET extra_float_digits TO '3'
    SET bytea_output TO 'hex'
    SET lc_monetary TO 'C'
    SET standard_conforming_strings TO 'on'
    AS $$
#variable_conflict use_column
DECLARE
    probe    record;
    old_key  text[];
    new_key  text[];
    kept     jsonb;
    applying text;
    editor   text;
BEGIN
    -- Whatever becomes of the table, the write goes through. An entry without a key asks for a full compare.
    IF TG_OP = 'TRUNCATE' THEN
        INSERT INTO syncunit.log (tap, op) VALUES (294204688054624, 'truncate');
        RETURN NULL;
    END IF;
    BEGIN
        IF TG_OP = 'UPDATE' THEN
            probe := NEW;
            IF record_image_eq(probe, OLD) THEN RETURN NULL; END IF;
        END IF;
    EXCEPTION WHEN OTHERS THEN NULL;
    END;
    -- What an apply writes is no edit, and nor is what it makes other triggers write.
    applying := nullif(current_setting('syncunit.applying', true), '');
    IF applying IS NULL THEN
        editor := concat(session_user, ' as ' || nullif(current_setting('role'), 'none'));
    ELSE
        applying := CASE applying WHEN pg_trigger_depth()::text THEN 'apply' ELSE 'effect' END;
    END IF;
    BEGIN
        old_key := ARRAY[(CASE WHEN num_nulls(OLD."code") = 0 THEN concat(OLD."code") END COLLATE "default")]::text[];
        new_key := ARRAY[(CASE WHEN num_nulls(NEW."code") = 0 THEN concat(NEW."code") END COLLATE "default")]::text[];
        IF applying IS NULL AND TG_OP <> 'INSERT' THEN
            kept := jsonb_object(ARRAY[]::text[], ARRAY[]::text[]);
        ELSIF applying = 'apply' AND TG_OP = 'UPDATE' AND record_image_eq(ROW(OLD."code"), ROW(NEW."code")) THEN
            applying := 'effect';  -- It is that of an entity with other columns.
        END IF;
    EXCEPTION WHEN OTHERS THEN NULL;
    END;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO syncunit.log (tap, op, key, old, by)
        VALUES (294204688054624, coalesce(applying, CASE WHEN TG_OP = 'UPDATE' AND old_key = new_key THEN 'update' ELSE 'delete' END),
                old_key, kept, editor);
    END IF;
    IF TG_OP = 'INSERT' OR TG_OP = 'UPDATE' AND old_key <> new_key THEN
        INSERT INTO syncunit.log (tap, op, key, by) VALUES (294204688054624, coalesce(applying, 'insert'), new_key, editor);
    END IF;
    RETURN NULL;
END
$$;
ALTER FUNCTION syncunit_tap.syncunit_294204688054624() DEPENDS ON EXTENSION syncunit;


ALTER FUNCTION syncunit_tap.syncunit_294204688054624() OWNER TO postgres;

--
-- Name: syncunit_679892246588269(); Type: FUNCTION; Schema: syncunit_tap; Owner: postgres
--

CREATE FUNCTION syncunit_tap.syncunit_679892246588269() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET "TimeZone" TO 'UTC'
    SET "DateStyle" TO 'ISO, MDY'
    SET "IntervalStyle" TO 'postgres'
    SET extra_float_digits TO '3'
    SET bytea_output TO 'hex'
    SET lc_monetary TO 'C'
    SET standard_conforming_strings TO 'on'
    AS $$
#variable_conflict use_column
DECLARE
    probe    record;
    old_key  text[];
    new_key  text[];
    kept     jsonb;
    applying text;
    editor   text;
BEGIN
    -- Whatever becomes of the table, the write goes through. An entry without a key asks for a full compare.
    IF TG_OP = 'TRUNCATE' THEN
        INSERT INTO syncunit.log (tap, op) VALUES (679892246588269, 'truncate');
        RETURN NULL;
    END IF;
    BEGIN
        old_key := ARRAY[(CASE WHEN num_nulls(OLD."id") = 0 THEN concat(OLD."id") END COLLATE "default")]::text[];
        new_key := ARRAY[(CASE WHEN num_nulls(NEW."id") = 0 THEN concat(NEW."id") END COLLATE "default")]::text[];
    EXCEPTION WHEN OTHERS THEN NULL;
    END;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO syncunit.log (tap, op, key, old, by)
        VALUES (679892246588269, coalesce(applying, CASE WHEN TG_OP = 'UPDATE' AND old_key = new_key THEN 'update' ELSE 'delete' END),
                old_key, kept, editor);
    END IF;
    IF TG_OP = 'INSERT' OR TG_OP = 'UPDATE' AND old_key <> new_key THEN
        INSERT INTO syncunit.log (tap, op, key, by) VALUES (679892246588269, coalesce(applying, 'insert'), new_key, editor);
    END IF;
    RETURN NULL;
END
$$;
ALTER FUNCTION syncunit_tap.syncunit_679892246588269() DEPENDS ON EXTENSION syncunit;


ALTER FUNCTION syncunit_tap.syncunit_679892246588269() OWNER TO postgres;

--
-- Name: syncunit_752634066932506(); Type: FUNCTION; Schema: syncunit_tap; Owner: postgres
--

CREATE FUNCTION syncunit_tap.syncunit_752634066932506() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET "TimeZone" TO 'UTC'
    SET "DateStyle" TO 'ISO, MDY'
    SET "IntervalStyle" TO 'postgres'
    SET extra_float_digits TO '3'
    SET bytea_output TO 'hex'
    SET lc_monetary TO 'C'
    SET standard_conforming_strings TO 'on'
    AS $$
#variable_conflict use_column
DECLARE
    probe    record;
    old_key  text[];
    new_key  text[];
    kept     jsonb;
    applying text;
    editor   text;
BEGIN
    -- Whatever becomes of the table, the write goes through. An entry without a key asks for a full compare.
    IF TG_OP = 'TRUNCATE' THEN
        INSERT INTO syncunit.log (tap, op) VALUES (752634066932506, 'truncate');
        RETURN NULL;
    END IF;
    BEGIN
        old_key := ARRAY[(CASE WHEN num_nulls(OLD."code") = 0 THEN concat(OLD."code") END COLLATE "default")]::text[];
        new_key := ARRAY[(CASE WHEN num_nulls(NEW."code") = 0 THEN concat(NEW."code") END COLLATE "default")]::text[];
    EXCEPTION WHEN OTHERS THEN NULL;
    END;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO syncunit.log (tap, op, key, old, by)
        VALUES (752634066932506, coalesce(applying, CASE WHEN TG_OP = 'UPDATE' AND old_key = new_key THEN 'update' ELSE 'delete' END),
                old_key, kept, editor);
    END IF;
    IF TG_OP = 'INSERT' OR TG_OP = 'UPDATE' AND old_key <> new_key THEN
        INSERT INTO syncunit.log (tap, op, key, by) VALUES (752634066932506, coalesce(applying, 'insert'), new_key, editor);
    END IF;
    RETURN NULL;
END
$$;
ALTER FUNCTION syncunit_tap.syncunit_752634066932506() DEPENDS ON EXTENSION syncunit;


ALTER FUNCTION syncunit_tap.syncunit_752634066932506() OWNER TO postgres;

--
-- Name: syncunit_977824160992025(); Type: FUNCTION; Schema: syncunit_tap; Owner: postgres
--

CREATE FUNCTION syncunit_tap.syncunit_977824160992025() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET "TimeZone" TO 'UTC'
    SET "DateStyle" TO 'ISO, MDY'
    SET "IntervalStyle" TO 'postgres'
    SET extra_float_digits TO '3'
    SET bytea_output TO 'hex'
    SET lc_monetary TO 'C'
    SET standard_conforming_strings TO 'on'
    AS $$
#variable_conflict use_column
DECLARE
    probe    record;
    old_key  text[];
    new_key  text[];
    kept     jsonb;
    applying text;
    editor   text;
BEGIN
    -- Whatever becomes of the table, the write goes through. An entry without a key asks for a full compare.
    IF TG_OP = 'TRUNCATE' THEN
        INSERT INTO syncunit.log (tap, op) VALUES (977824160992025, 'truncate');
        RETURN NULL;
    END IF;
    BEGIN
        IF TG_OP = 'UPDATE' THEN
            probe := NEW;
            IF record_image_eq(probe, OLD) THEN RETURN NULL; END IF;
        END IF;
    EXCEPTION WHEN OTHERS THEN NULL;
    END;
    -- What an apply writes is no edit, and nor is what it makes other triggers write.
    applying := nullif(current_setting('syncunit.applying', true), '');
    IF applying IS NULL THEN
        editor := concat(session_user, ' as ' || nullif(current_setting('role'), 'none'));
    ELSE
        applying := CASE applying WHEN pg_trigger_depth()::text THEN 'apply' ELSE 'effect' END;
    END IF;
    BEGIN
        old_key := ARRAY[(CASE WHEN num_nulls(OLD."code") = 0 THEN concat(OLD."code") END COLLATE "default")]::text[];
        new_key := ARRAY[(CASE WHEN num_nulls(NEW."code") = 0 THEN concat(NEW."code") END COLLATE "default")]::text[];
        IF applying IS NULL AND TG_OP <> 'INSERT' THEN
            kept := jsonb_object(ARRAY[]::text[], ARRAY[]::text[]);
        ELSIF applying = 'apply' AND TG_OP = 'UPDATE' AND record_image_eq(ROW(OLD."code"), ROW(NEW."code")) THEN
            applying := 'effect';  -- It is that of an entity with other columns.
        END IF;
    EXCEPTION WHEN OTHERS THEN NULL;
    END;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO syncunit.log (tap, op, key, old, by)
        VALUES (977824160992025, coalesce(applying, CASE WHEN TG_OP = 'UPDATE' AND old_key = new_key THEN 'update' ELSE 'delete' END),
                old_key, kept, editor);
    END IF;
    IF TG_OP = 'INSERT' OR TG_OP = 'UPDATE' AND old_key <> new_key THEN
        INSERT INTO syncunit.log (tap, op, key, by) VALUES (977824160992025, coalesce(applying, 'insert'), new_key, editor);
    END IF;
    RETURN NULL;
END
$$;
ALTER FUNCTION syncunit_tap.syncunit_977824160992025() DEPENDS ON EXTENSION syncunit;


ALTER FUNCTION syncunit_tap.syncunit_977824160992025() OWNER TO postgres;

--
-- Name: self; Type: SERVER; Schema: -; Owner: postgres
--

CREATE SERVER self FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
    dbname 'kept'
);


ALTER SERVER self OWNER TO postgres;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: page; Type: TABLE; Schema: design; Owner: kept
--

CREATE TABLE design.page (
    id integer,
    title text,
    body jsonb,
    version integer,
    path text
);


ALTER TABLE design.page OWNER TO kept;

--
-- Name: price; Type: TABLE; Schema: design; Owner: kept
--

CREATE TABLE design.price (
    id integer NOT NULL,
    region text NOT NULL,
    amount numeric
);


ALTER TABLE design.price OWNER TO kept;

--
-- Name: product; Type: TABLE; Schema: design; Owner: kept
--

CREATE TABLE design.product (
    id integer NOT NULL,
    name text,
    picture text,
    hits integer
);


ALTER TABLE design.product OWNER TO kept;

--
-- Name: rate; Type: TABLE; Schema: design; Owner: kept
--

CREATE TABLE design.rate (
    code text NOT NULL,
    value numeric
);


ALTER TABLE design.rate OWNER TO kept;

--
-- Name: stock; Type: TABLE; Schema: design; Owner: kept
--

CREATE TABLE design.stock (
    id integer NOT NULL,
    no integer,
    paint text,
    twin integer
);


ALTER TABLE design.stock OWNER TO kept;

--
-- Name: tariff; Type: TABLE; Schema: design; Owner: kept
--

CREATE TABLE design.tariff (
    code text NOT NULL,
    value numeric
);


ALTER TABLE design.tariff OWNER TO kept;

--
-- Name: car; Type: TABLE; Schema: public; Owner: kept
--

CREATE TABLE public.car (
    id integer NOT NULL,
    dealer integer NOT NULL,
    no integer NOT NULL,
    colour text,
    twin integer
);


ALTER TABLE public.car OWNER TO kept;

--
-- Name: car_id_seq; Type: SEQUENCE; Schema: public; Owner: kept
--

CREATE SEQUENCE public.car_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER TABLE public.car_id_seq OWNER TO kept;

--
-- Name: car_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: kept
--

ALTER SEQUENCE public.car_id_seq OWNED BY public.car.id;


--
-- Name: customer; Type: TABLE; Schema: public; Owner: kept
--

CREATE TABLE public.customer (
    id bigint NOT NULL,
    name text
);


ALTER TABLE public.customer OWNER TO kept;

--
-- Name: customer_id_seq; Type: SEQUENCE; Schema: public; Owner: kept
--

CREATE SEQUENCE public.customer_id_seq
    START WITH 1000000000001
    INCREMENT BY 1
    MINVALUE 1000000000001
    MAXVALUE 2000000000000
    CACHE 1;


ALTER TABLE public.customer_id_seq OWNER TO kept;

--
-- Name: customer_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: kept
--

ALTER SEQUENCE public.customer_id_seq OWNED BY public.customer.id;


--
-- Name: page; Type: TABLE; Schema: public; Owner: kept
--

CREATE TABLE public.page (
    id integer NOT NULL,
    title text,
    body jsonb,
    version integer DEFAULT 1 NOT NULL,
    path text
);


ALTER TABLE public.page OWNER TO kept;

--
-- Name: page_id_seq; Type: SEQUENCE; Schema: public; Owner: kept
--

CREATE SEQUENCE public.page_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER TABLE public.page_id_seq OWNER TO kept;

--
-- Name: page_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: kept
--

ALTER SEQUENCE public.page_id_seq OWNED BY public.page.id;


--
-- Name: price; Type: TABLE; Schema: public; Owner: kept
--

CREATE TABLE public.price (
    id integer NOT NULL,
    region text NOT NULL,
    amount numeric
);


ALTER TABLE public.price OWNER TO kept;

--
-- Name: product; Type: TABLE; Schema: public; Owner: kept
--

CREATE TABLE public.product (
    id integer NOT NULL,
    name text,
    picture text,
    hits integer DEFAULT 0
);


ALTER TABLE public.product OWNER TO kept;

--
-- Name: rate; Type: TABLE; Schema: public; Owner: kept
--

CREATE TABLE public.rate (
    code text NOT NULL,
    value numeric
);


ALTER TABLE public.rate OWNER TO kept;

--
-- Name: review; Type: TABLE; Schema: public; Owner: kept
--

CREATE TABLE public.review (
    product_id integer
);


ALTER TABLE public.review OWNER TO kept;

--
-- Name: rule; Type: TABLE; Schema: public; Owner: kept
--

CREATE TABLE public.rule (
    id integer NOT NULL,
    text text
);


ALTER TABLE public.rule OWNER TO kept;

--
-- Name: sale; Type: TABLE; Schema: public; Owner: kept
--

CREATE TABLE public.sale (
    product_id integer,
    note text
);


ALTER TABLE public.sale OWNER TO kept;

--
-- Name: tariff; Type: TABLE; Schema: public; Owner: kept
--

CREATE TABLE public.tariff (
    code text NOT NULL,
    value numeric
);


ALTER TABLE public.tariff OWNER TO kept;

--
-- Name: totals; Type: TABLE; Schema: public; Owner: kept
--

CREATE TABLE public.totals (
    region text NOT NULL,
    sum numeric
);


ALTER TABLE public.totals OWNER TO kept;

--
-- Name: visit; Type: TABLE; Schema: public; Owner: kept
--

CREATE TABLE public.visit (
    page_id integer
);


ALTER TABLE public.visit OWNER TO kept;

--
-- Name: car; Type: TABLE; Schema: syncunit_before; Owner: kept
--

CREATE TABLE syncunit_before.car (
    _run_id bigint,
    _unit_id bigint,
    _change_id bigint,
    _op text,
    id integer,
    dealer integer,
    no integer,
    colour text,
    twin integer
);

ALTER TABLE ONLY syncunit_before.car REPLICA IDENTITY FULL;

ALTER TABLE ONLY syncunit_before.car FORCE ROW LEVEL SECURITY;


ALTER TABLE syncunit_before.car OWNER TO kept;

--
-- Name: TABLE car; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON TABLE syncunit_before.car IS 'The rows that runs would update, as they were here';


--
-- Name: COLUMN car._run_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.car._run_id IS 'The run that found the change';


--
-- Name: COLUMN car._unit_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.car._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN car._change_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.car._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN car._op; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.car._op IS 'insert, update or delete';


--
-- Name: COLUMN car.id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.car.id IS 'The value before the update';


--
-- Name: COLUMN car.dealer; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.car.dealer IS 'The value before the update';


--
-- Name: COLUMN car.no; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.car.no IS 'The value before the update';


--
-- Name: COLUMN car.colour; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.car.colour IS 'The value before the update';


--
-- Name: COLUMN car.twin; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.car.twin IS 'The value before the update';


--
-- Name: customer; Type: TABLE; Schema: syncunit_before; Owner: kept
--

CREATE TABLE syncunit_before.customer (
    _run_id bigint,
    _unit_id bigint,
    _change_id bigint,
    _op text,
    id bigint,
    name text
);

ALTER TABLE ONLY syncunit_before.customer REPLICA IDENTITY FULL;

ALTER TABLE ONLY syncunit_before.customer FORCE ROW LEVEL SECURITY;


ALTER TABLE syncunit_before.customer OWNER TO kept;

--
-- Name: TABLE customer; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON TABLE syncunit_before.customer IS 'The rows that runs would update, as they were here';


--
-- Name: COLUMN customer._run_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.customer._run_id IS 'The run that found the change';


--
-- Name: COLUMN customer._unit_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.customer._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN customer._change_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.customer._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN customer._op; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.customer._op IS 'insert, update or delete';


--
-- Name: COLUMN customer.id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.customer.id IS 'The value before the update';


--
-- Name: COLUMN customer.name; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.customer.name IS 'The value before the update';


--
-- Name: page; Type: TABLE; Schema: syncunit_before; Owner: kept
--

CREATE TABLE syncunit_before.page (
    _run_id bigint,
    _unit_id bigint,
    _change_id bigint,
    _op text,
    id integer,
    title text,
    body jsonb,
    version integer,
    path text
);

ALTER TABLE ONLY syncunit_before.page REPLICA IDENTITY FULL;

ALTER TABLE ONLY syncunit_before.page FORCE ROW LEVEL SECURITY;


ALTER TABLE syncunit_before.page OWNER TO kept;

--
-- Name: TABLE page; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON TABLE syncunit_before.page IS 'The rows that runs would update, as they were here';


--
-- Name: COLUMN page._run_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.page._run_id IS 'The run that found the change';


--
-- Name: COLUMN page._unit_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.page._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN page._change_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.page._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN page._op; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.page._op IS 'insert, update or delete';


--
-- Name: COLUMN page.id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.page.id IS 'The value before the update';


--
-- Name: COLUMN page.title; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.page.title IS 'The value before the update';


--
-- Name: COLUMN page.body; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.page.body IS 'The value before the update';


--
-- Name: COLUMN page.version; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.page.version IS 'The value before the update';


--
-- Name: COLUMN page.path; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.page.path IS 'The value before the update';


--
-- Name: price; Type: TABLE; Schema: syncunit_before; Owner: kept
--

CREATE TABLE syncunit_before.price (
    _run_id bigint,
    _unit_id bigint,
    _change_id bigint,
    _op text,
    id integer,
    region text,
    amount numeric
);

ALTER TABLE ONLY syncunit_before.price REPLICA IDENTITY FULL;

ALTER TABLE ONLY syncunit_before.price FORCE ROW LEVEL SECURITY;


ALTER TABLE syncunit_before.price OWNER TO kept;

--
-- Name: TABLE price; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON TABLE syncunit_before.price IS 'The rows that runs would update, as they were here';


--
-- Name: COLUMN price._run_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.price._run_id IS 'The run that found the change';


--
-- Name: COLUMN price._unit_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.price._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN price._change_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.price._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN price._op; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.price._op IS 'insert, update or delete';


--
-- Name: COLUMN price.id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.price.id IS 'The value before the update';


--
-- Name: COLUMN price.region; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.price.region IS 'The value before the update';


--
-- Name: COLUMN price.amount; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.price.amount IS 'The value before the update';


--
-- Name: product; Type: TABLE; Schema: syncunit_before; Owner: kept
--

CREATE TABLE syncunit_before.product (
    _run_id bigint,
    _unit_id bigint,
    _change_id bigint,
    _op text,
    id integer,
    name text,
    picture text,
    hits integer
);

ALTER TABLE ONLY syncunit_before.product REPLICA IDENTITY FULL;

ALTER TABLE ONLY syncunit_before.product FORCE ROW LEVEL SECURITY;


ALTER TABLE syncunit_before.product OWNER TO kept;

--
-- Name: TABLE product; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON TABLE syncunit_before.product IS 'The rows that runs would update, as they were here';


--
-- Name: COLUMN product._run_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.product._run_id IS 'The run that found the change';


--
-- Name: COLUMN product._unit_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.product._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN product._change_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.product._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN product._op; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.product._op IS 'insert, update or delete';


--
-- Name: COLUMN product.id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.product.id IS 'The value before the update';


--
-- Name: COLUMN product.name; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.product.name IS 'The value before the update';


--
-- Name: COLUMN product.picture; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.product.picture IS 'The value before the update';


--
-- Name: COLUMN product.hits; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.product.hits IS 'The value before the update';


--
-- Name: rate; Type: TABLE; Schema: syncunit_before; Owner: kept
--

CREATE TABLE syncunit_before.rate (
    _run_id bigint,
    _unit_id bigint,
    _change_id bigint,
    _op text,
    code text,
    value numeric
);

ALTER TABLE ONLY syncunit_before.rate REPLICA IDENTITY FULL;

ALTER TABLE ONLY syncunit_before.rate FORCE ROW LEVEL SECURITY;


ALTER TABLE syncunit_before.rate OWNER TO kept;

--
-- Name: TABLE rate; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON TABLE syncunit_before.rate IS 'The rows that runs would update, as they were here';


--
-- Name: COLUMN rate._run_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.rate._run_id IS 'The run that found the change';


--
-- Name: COLUMN rate._unit_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.rate._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN rate._change_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.rate._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN rate._op; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.rate._op IS 'insert, update or delete';


--
-- Name: COLUMN rate.code; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.rate.code IS 'The value before the update';


--
-- Name: COLUMN rate.value; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.rate.value IS 'The value before the update';


--
-- Name: rule; Type: TABLE; Schema: syncunit_before; Owner: kept
--

CREATE TABLE syncunit_before.rule (
    _run_id bigint,
    _unit_id bigint,
    _change_id bigint,
    _op text,
    id integer,
    text text
);

ALTER TABLE ONLY syncunit_before.rule REPLICA IDENTITY FULL;

ALTER TABLE ONLY syncunit_before.rule FORCE ROW LEVEL SECURITY;


ALTER TABLE syncunit_before.rule OWNER TO kept;

--
-- Name: TABLE rule; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON TABLE syncunit_before.rule IS 'The rows that runs would update, as they were here';


--
-- Name: COLUMN rule._run_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.rule._run_id IS 'The run that found the change';


--
-- Name: COLUMN rule._unit_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.rule._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN rule._change_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.rule._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN rule._op; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.rule._op IS 'insert, update or delete';


--
-- Name: COLUMN rule.id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.rule.id IS 'The value before the update';


--
-- Name: COLUMN rule.text; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.rule.text IS 'The value before the update';


--
-- Name: tariff; Type: TABLE; Schema: syncunit_before; Owner: kept
--

CREATE TABLE syncunit_before.tariff (
    _run_id bigint,
    _unit_id bigint,
    _change_id bigint,
    _op text,
    code text,
    value numeric
);

ALTER TABLE ONLY syncunit_before.tariff REPLICA IDENTITY FULL;

ALTER TABLE ONLY syncunit_before.tariff FORCE ROW LEVEL SECURITY;


ALTER TABLE syncunit_before.tariff OWNER TO kept;

--
-- Name: TABLE tariff; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON TABLE syncunit_before.tariff IS 'The rows that runs would update, as they were here';


--
-- Name: COLUMN tariff._run_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.tariff._run_id IS 'The run that found the change';


--
-- Name: COLUMN tariff._unit_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.tariff._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN tariff._change_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.tariff._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN tariff._op; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.tariff._op IS 'insert, update or delete';


--
-- Name: COLUMN tariff.code; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.tariff.code IS 'The value before the update';


--
-- Name: COLUMN tariff.value; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.tariff.value IS 'The value before the update';


--
-- Name: totals; Type: TABLE; Schema: syncunit_before; Owner: kept
--

CREATE TABLE syncunit_before.totals (
    _run_id bigint,
    _unit_id bigint,
    _change_id bigint,
    _op text,
    region text,
    sum numeric
);

ALTER TABLE ONLY syncunit_before.totals REPLICA IDENTITY FULL;

ALTER TABLE ONLY syncunit_before.totals FORCE ROW LEVEL SECURITY;


ALTER TABLE syncunit_before.totals OWNER TO kept;

--
-- Name: TABLE totals; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON TABLE syncunit_before.totals IS 'The rows that runs would update, as they were here';


--
-- Name: COLUMN totals._run_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.totals._run_id IS 'The run that found the change';


--
-- Name: COLUMN totals._unit_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.totals._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN totals._change_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.totals._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN totals._op; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.totals._op IS 'insert, update or delete';


--
-- Name: COLUMN totals.region; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.totals.region IS 'The value before the update';


--
-- Name: COLUMN totals.sum; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.totals.sum IS 'The value before the update';


--
-- Name: log; Type: TABLE; Schema: syncunit_capture; Owner: kept
--

CREATE TABLE syncunit_capture.log (
    tap bigint NOT NULL,
    txid bigint DEFAULT txid_current() NOT NULL,
    at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    op text NOT NULL,
    key text[],
    old jsonb,
    by text
);

ALTER TABLE ONLY syncunit_capture.log REPLICA IDENTITY FULL;


ALTER TABLE syncunit_capture.log OWNER TO kept;

--
-- Name: reader; Type: TABLE; Schema: syncunit_capture; Owner: kept
--

CREATE TABLE syncunit_capture.reader (
    name text NOT NULL,
    tap bigint NOT NULL,
    role name NOT NULL,
    since bigint DEFAULT txid_current() NOT NULL,
    horizon bigint DEFAULT txid_snapshot_xmin(txid_current_snapshot()) NOT NULL,
    pruned bigint DEFAULT 0 NOT NULL,
    tokens bigint[] DEFAULT '{}'::bigint[] NOT NULL,
    read_at timestamp with time zone DEFAULT now() NOT NULL
);


ALTER TABLE syncunit_capture.reader OWNER TO kept;

--
-- Name: entry; Type: VIEW; Schema: syncunit_capture; Owner: kept
--

CREATE VIEW syncunit_capture.entry WITH (security_barrier='true') AS
 SELECT log.tap,
    log.txid,
    log.at,
    log.op,
    log.key,
    log.old,
    log.by
   FROM syncunit_capture.log
  WHERE (log.tap = ANY (ARRAY( SELECT reader.tap
           FROM syncunit_capture.reader
          WHERE (reader.role = CURRENT_USER))));


ALTER TABLE syncunit_capture.entry OWNER TO kept;

--
-- Name: car; Type: TABLE; Schema: syncunit_delta; Owner: kept
--

CREATE TABLE syncunit_delta.car (
    _run_id bigint,
    _unit_id bigint,
    _change_id bigint,
    _op text,
    id integer,
    dealer integer,
    no integer,
    colour text,
    twin integer
);

ALTER TABLE ONLY syncunit_delta.car REPLICA IDENTITY FULL;

ALTER TABLE ONLY syncunit_delta.car FORCE ROW LEVEL SECURITY;


ALTER TABLE syncunit_delta.car OWNER TO kept;

--
-- Name: TABLE car; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON TABLE syncunit_delta.car IS 'The rows that runs would insert, update or delete';


--
-- Name: COLUMN car._run_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.car._run_id IS 'The run that found the change';


--
-- Name: COLUMN car._unit_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.car._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN car._change_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.car._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN car._op; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.car._op IS 'insert, update or delete';


--
-- Name: COLUMN car.id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.car.id IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN car.dealer; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.car.dealer IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN car.no; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.car.no IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN car.colour; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.car.colour IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN car.twin; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.car.twin IS 'The new value, or the old one of a delete';


--
-- Name: customer; Type: TABLE; Schema: syncunit_delta; Owner: kept
--

CREATE TABLE syncunit_delta.customer (
    _run_id bigint,
    _unit_id bigint,
    _change_id bigint,
    _op text,
    id bigint,
    name text
);

ALTER TABLE ONLY syncunit_delta.customer REPLICA IDENTITY FULL;

ALTER TABLE ONLY syncunit_delta.customer FORCE ROW LEVEL SECURITY;


ALTER TABLE syncunit_delta.customer OWNER TO kept;

--
-- Name: TABLE customer; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON TABLE syncunit_delta.customer IS 'The rows that runs would insert, update or delete';


--
-- Name: COLUMN customer._run_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.customer._run_id IS 'The run that found the change';


--
-- Name: COLUMN customer._unit_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.customer._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN customer._change_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.customer._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN customer._op; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.customer._op IS 'insert, update or delete';


--
-- Name: COLUMN customer.id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.customer.id IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN customer.name; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.customer.name IS 'The new value, or the old one of a delete';


--
-- Name: page; Type: TABLE; Schema: syncunit_delta; Owner: kept
--

CREATE TABLE syncunit_delta.page (
    _run_id bigint,
    _unit_id bigint,
    _change_id bigint,
    _op text,
    id integer,
    title text,
    body jsonb,
    version integer,
    path text
);

ALTER TABLE ONLY syncunit_delta.page REPLICA IDENTITY FULL;

ALTER TABLE ONLY syncunit_delta.page FORCE ROW LEVEL SECURITY;


ALTER TABLE syncunit_delta.page OWNER TO kept;

--
-- Name: TABLE page; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON TABLE syncunit_delta.page IS 'The rows that runs would insert, update or delete';


--
-- Name: COLUMN page._run_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.page._run_id IS 'The run that found the change';


--
-- Name: COLUMN page._unit_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.page._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN page._change_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.page._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN page._op; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.page._op IS 'insert, update or delete';


--
-- Name: COLUMN page.id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.page.id IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN page.title; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.page.title IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN page.body; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.page.body IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN page.version; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.page.version IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN page.path; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.page.path IS 'The new value, or the old one of a delete';


--
-- Name: price; Type: TABLE; Schema: syncunit_delta; Owner: kept
--

CREATE TABLE syncunit_delta.price (
    _run_id bigint,
    _unit_id bigint,
    _change_id bigint,
    _op text,
    id integer,
    region text,
    amount numeric
);

ALTER TABLE ONLY syncunit_delta.price REPLICA IDENTITY FULL;

ALTER TABLE ONLY syncunit_delta.price FORCE ROW LEVEL SECURITY;


ALTER TABLE syncunit_delta.price OWNER TO kept;

--
-- Name: TABLE price; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON TABLE syncunit_delta.price IS 'The rows that runs would insert, update or delete';


--
-- Name: COLUMN price._run_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.price._run_id IS 'The run that found the change';


--
-- Name: COLUMN price._unit_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.price._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN price._change_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.price._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN price._op; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.price._op IS 'insert, update or delete';


--
-- Name: COLUMN price.id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.price.id IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN price.region; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.price.region IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN price.amount; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.price.amount IS 'The new value, or the old one of a delete';


--
-- Name: product; Type: TABLE; Schema: syncunit_delta; Owner: kept
--

CREATE TABLE syncunit_delta.product (
    _run_id bigint,
    _unit_id bigint,
    _change_id bigint,
    _op text,
    id integer,
    name text,
    picture text,
    hits integer
);

ALTER TABLE ONLY syncunit_delta.product REPLICA IDENTITY FULL;

ALTER TABLE ONLY syncunit_delta.product FORCE ROW LEVEL SECURITY;


ALTER TABLE syncunit_delta.product OWNER TO kept;

--
-- Name: TABLE product; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON TABLE syncunit_delta.product IS 'The rows that runs would insert, update or delete';


--
-- Name: COLUMN product._run_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.product._run_id IS 'The run that found the change';


--
-- Name: COLUMN product._unit_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.product._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN product._change_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.product._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN product._op; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.product._op IS 'insert, update or delete';


--
-- Name: COLUMN product.id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.product.id IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN product.name; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.product.name IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN product.picture; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.product.picture IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN product.hits; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.product.hits IS 'The new value, or the old one of a delete';


--
-- Name: rate; Type: TABLE; Schema: syncunit_delta; Owner: kept
--

CREATE TABLE syncunit_delta.rate (
    _run_id bigint,
    _unit_id bigint,
    _change_id bigint,
    _op text,
    code text,
    value numeric
);

ALTER TABLE ONLY syncunit_delta.rate REPLICA IDENTITY FULL;

ALTER TABLE ONLY syncunit_delta.rate FORCE ROW LEVEL SECURITY;


ALTER TABLE syncunit_delta.rate OWNER TO kept;

--
-- Name: TABLE rate; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON TABLE syncunit_delta.rate IS 'The rows that runs would insert, update or delete';


--
-- Name: COLUMN rate._run_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.rate._run_id IS 'The run that found the change';


--
-- Name: COLUMN rate._unit_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.rate._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN rate._change_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.rate._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN rate._op; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.rate._op IS 'insert, update or delete';


--
-- Name: COLUMN rate.code; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.rate.code IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN rate.value; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.rate.value IS 'The new value, or the old one of a delete';


--
-- Name: rule; Type: TABLE; Schema: syncunit_delta; Owner: kept
--

CREATE TABLE syncunit_delta.rule (
    _run_id bigint,
    _unit_id bigint,
    _change_id bigint,
    _op text,
    id integer,
    text text
);

ALTER TABLE ONLY syncunit_delta.rule REPLICA IDENTITY FULL;

ALTER TABLE ONLY syncunit_delta.rule FORCE ROW LEVEL SECURITY;


ALTER TABLE syncunit_delta.rule OWNER TO kept;

--
-- Name: TABLE rule; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON TABLE syncunit_delta.rule IS 'The rows that runs would insert, update or delete';


--
-- Name: COLUMN rule._run_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.rule._run_id IS 'The run that found the change';


--
-- Name: COLUMN rule._unit_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.rule._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN rule._change_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.rule._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN rule._op; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.rule._op IS 'insert, update or delete';


--
-- Name: COLUMN rule.id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.rule.id IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN rule.text; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.rule.text IS 'The new value, or the old one of a delete';


--
-- Name: tariff; Type: TABLE; Schema: syncunit_delta; Owner: kept
--

CREATE TABLE syncunit_delta.tariff (
    _run_id bigint,
    _unit_id bigint,
    _change_id bigint,
    _op text,
    code text,
    value numeric
);

ALTER TABLE ONLY syncunit_delta.tariff REPLICA IDENTITY FULL;

ALTER TABLE ONLY syncunit_delta.tariff FORCE ROW LEVEL SECURITY;


ALTER TABLE syncunit_delta.tariff OWNER TO kept;

--
-- Name: TABLE tariff; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON TABLE syncunit_delta.tariff IS 'The rows that runs would insert, update or delete';


--
-- Name: COLUMN tariff._run_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.tariff._run_id IS 'The run that found the change';


--
-- Name: COLUMN tariff._unit_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.tariff._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN tariff._change_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.tariff._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN tariff._op; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.tariff._op IS 'insert, update or delete';


--
-- Name: COLUMN tariff.code; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.tariff.code IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN tariff.value; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.tariff.value IS 'The new value, or the old one of a delete';


--
-- Name: totals; Type: TABLE; Schema: syncunit_delta; Owner: kept
--

CREATE TABLE syncunit_delta.totals (
    _run_id bigint,
    _unit_id bigint,
    _change_id bigint,
    _op text,
    region text,
    sum numeric
);

ALTER TABLE ONLY syncunit_delta.totals REPLICA IDENTITY FULL;

ALTER TABLE ONLY syncunit_delta.totals FORCE ROW LEVEL SECURITY;


ALTER TABLE syncunit_delta.totals OWNER TO kept;

--
-- Name: TABLE totals; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON TABLE syncunit_delta.totals IS 'The rows that runs would insert, update or delete';


--
-- Name: COLUMN totals._run_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.totals._run_id IS 'The run that found the change';


--
-- Name: COLUMN totals._unit_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.totals._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN totals._change_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.totals._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN totals._op; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.totals._op IS 'insert, update or delete';


--
-- Name: COLUMN totals.region; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.totals.region IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN totals.sum; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.totals.sum IS 'The new value, or the old one of a delete';


--
-- Name: apply; Type: TABLE; Schema: witness; Owner: kept
--

CREATE TABLE witness.apply (
    apply_id bigint
);


ALTER TABLE witness.apply OWNER TO kept;

--
-- Name: file; Type: TABLE; Schema: witness; Owner: postgres
--

CREATE TABLE witness.file (
    path text,
    content bytea
);


ALTER TABLE witness.file OWNER TO postgres;

--
-- Name: page; Type: TABLE; Schema: witness; Owner: kept
--

CREATE TABLE witness.page (
    unit_id bigint,
    run_id bigint
);


ALTER TABLE witness.page OWNER TO kept;

--
-- Name: rows; Type: VIEW; Schema: witness; Owner: kept
--

CREATE VIEW witness.rows AS
 SELECT (t.*)::text AS t
   FROM public.product t
UNION ALL
 SELECT (t.*)::text AS t
   FROM public.price t
UNION ALL
 SELECT (t.*)::text AS t
   FROM public.sale t;


ALTER TABLE witness.rows OWNER TO kept;

--
-- Name: rows_before; Type: TABLE; Schema: witness; Owner: kept
--

CREATE TABLE witness.rows_before (
    t text
);


ALTER TABLE witness.rows_before OWNER TO kept;

--
-- Name: saved; Type: TABLE; Schema: witness; Owner: kept
--

CREATE TABLE witness.saved (
    config jsonb,
    release bytea,
    bundle bytea
);


ALTER TABLE witness.saved OWNER TO kept;

--
-- Name: unit; Type: TABLE; Schema: witness; Owner: kept
--

CREATE TABLE witness.unit (
    unit_id bigint,
    run_id bigint
);


ALTER TABLE witness.unit OWNER TO kept;

--
-- Name: car id; Type: DEFAULT; Schema: public; Owner: kept
--

ALTER TABLE ONLY public.car ALTER COLUMN id SET DEFAULT nextval('public.car_id_seq'::regclass);


--
-- Name: customer id; Type: DEFAULT; Schema: public; Owner: kept
--

ALTER TABLE ONLY public.customer ALTER COLUMN id SET DEFAULT nextval('public.customer_id_seq'::regclass);


--
-- Name: page id; Type: DEFAULT; Schema: public; Owner: kept
--

ALTER TABLE ONLY public.page ALTER COLUMN id SET DEFAULT nextval('public.page_id_seq'::regclass);


--
-- Data for Name: page; Type: TABLE DATA; Schema: design; Owner: kept
--

COPY design.page (id, title, body, version, path) FROM stdin;
3	Theirs	\N	1	\N
1	Welcome	{"link": 3}	1	\N
\.


--
-- Data for Name: price; Type: TABLE DATA; Schema: design; Owner: kept
--

COPY design.price (id, region, amount) FROM stdin;
1	north	1.50
\.


--
-- Data for Name: product; Type: TABLE DATA; Schema: design; Owner: kept
--

COPY design.product (id, name, picture, hits) FROM stdin;
1	Car	car.txt	\N
200	Draft	\N	\N
4	Drone	drone.txt	\N
3	Bicycle	\N	\N
\.


--
-- Data for Name: rate; Type: TABLE DATA; Schema: design; Owner: kept
--

COPY design.rate (code, value) FROM stdin;
EUR	1
NOK	11
\.


--
-- Data for Name: stock; Type: TABLE DATA; Schema: design; Owner: kept
--

COPY design.stock (id, no, paint, twin) FROM stdin;
70	1	Navy	70
\.


--
-- Data for Name: tariff; Type: TABLE DATA; Schema: design; Owner: kept
--

COPY design.tariff (code, value) FROM stdin;
\.


--
-- Data for Name: car; Type: TABLE DATA; Schema: public; Owner: kept
--

COPY public.car (id, dealer, no, colour, twin) FROM stdin;
\.


--
-- Data for Name: customer; Type: TABLE DATA; Schema: public; Owner: kept
--

COPY public.customer (id, name) FROM stdin;
1	Ann
1000000000001	Cleo
\.


--
-- Data for Name: page; Type: TABLE DATA; Schema: public; Owner: kept
--

COPY public.page (id, title, body, version, path) FROM stdin;
2	Old	\N	1	\N
3	Ours	\N	1	\N
4	Theirs	\N	1	/4
1	Start	\N	1	\N
\.


--
-- Data for Name: price; Type: TABLE DATA; Schema: public; Owner: kept
--

COPY public.price (id, region, amount) FROM stdin;
1	north	1.50
\.


--
-- Data for Name: product; Type: TABLE DATA; Schema: public; Owner: kept
--

COPY public.product (id, name, picture, hits) FROM stdin;
3	Bike	\N	0
1	Car	car.txt	0
\.


--
-- Data for Name: rate; Type: TABLE DATA; Schema: public; Owner: kept
--

COPY public.rate (code, value) FROM stdin;
EUR	1
NOK	12
\.


--
-- Data for Name: review; Type: TABLE DATA; Schema: public; Owner: kept
--

COPY public.review (product_id) FROM stdin;
\.


--
-- Data for Name: rule; Type: TABLE DATA; Schema: public; Owner: kept
--

COPY public.rule (id, text) FROM stdin;
\.


--
-- Data for Name: sale; Type: TABLE DATA; Schema: public; Owner: kept
--

COPY public.sale (product_id, note) FROM stdin;
\.


--
-- Data for Name: tariff; Type: TABLE DATA; Schema: public; Owner: kept
--

COPY public.tariff (code, value) FROM stdin;
\.


--
-- Data for Name: totals; Type: TABLE DATA; Schema: public; Owner: kept
--

COPY public.totals (region, sum) FROM stdin;
\.


--
-- Data for Name: visit; Type: TABLE DATA; Schema: public; Owner: kept
--

COPY public.visit (page_id) FROM stdin;
2
2
\.


--
-- Data for Name: account; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.account (run_id, unit_id, change_id, account, theirs) FROM stdin;
6	12	16	{"was":{"row":[{"there":2846688832046376213,"here":2846688832046376213},{"there":11,"here":11}]},"there":[2846688832046376213,11],"parts":[{"column":1,"changed":"here"}],"cause":"values","editor":" by postgres as kept at 2027-01-01 00:16:51+00"}	\N
8	13	17	{"was":"absent","there":null,"parts":[{"column":null,"changed":"here"}],"cause":"values"}	\N
9	15	19	{"was":{"row":[{"there":1,"here":1},{"there":-905894727793250198,"here":-905894727793250198},{"there":7046029254386353131,"here":7046029254386353131}]},"there":[1,2854800855683518937,8569151787322568612],"parts":[{"column":1,"changed":"both","keep":"here"},{"column":2,"changed":"there"}],"cause":"values"}	{NULL,Welcome,NULL}
9	17	21	{"was":"absent","there":null,"parts":[{"column":null,"changed":"here"}],"cause":"values"}	\N
\.


--
-- Data for Name: applied_change; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.applied_change (run_id, unit_id, change_id, apply_id, written, rewritten, reverts, more) FROM stdin;
1	1	1	1	t	f	f	0
1	2	2	1	t	f	f	0
1	3	3	1	t	f	f	0
1	1	4	1	t	f	f	0
1	2	5	1	t	f	f	0
2	5	-1	2	t	f	f	0
2	5	6	2	t	f	f	0
2	4	7	2	t	f	f	1
2	5	9	2	t	f	f	0
4	10	14	3	t	f	f	0
4	11	15	3	t	f	f	0
8	14	18	4	t	f	f	0
10	18	22	5	t	f	f	0
\.


--
-- Data for Name: applied_file; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.applied_file (run_id, apply_id, change_id, file) FROM stdin;
2	2	7	{"old": {"hash": "c9cbc8166703d7b011d9552b2b5188a5", "mode": 384, "size": 5, "modified": 1798762610840051}, "place": {"path": "car.txt", "root": "/srv/kept/here", "origin": ["[null,\\"/srv/kept/there/car.txt\\"]", "[\\"product\\",\\"\\",\\"car.txt\\"]"], "table_id": 1, "reference": "car.txt"}, "column": "picture", "source": [null, "/srv/kept/there", "car.txt"], "wanted": {"hash": "29498254fb9ea0830a9d0713a59fe788", "mode": 384, "size": 10, "modified": 1798762611013244}}
\.


--
-- Data for Name: applied_row; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.applied_row (run_id, apply_id, table_name, change_id, nth, old, new, pool) FROM stdin;
2	2	public.sale	-1	1	{2,cascaded}	\N	\N
\.


--
-- Data for Name: applied_table; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.applied_table (run_id, apply_id, table_name, shape) FROM stdin;
1	1	public.product	{"name": "product", "pool": 0, "columns": [{"id": 1, "ty": "integer", "name": "id", "role": "synced"}, {"id": 2, "ty": "text", "name": "name", "role": "synced"}, {"id": 3, "ty": "text", "name": "picture", "role": "synced"}, {"id": 4, "ty": "integer", "name": "hits", "role": "insert_only"}], "table_id": 1, "is_keyless": false}
1	1	public.price	{"name": "price", "pool": 1, "columns": [{"id": 1, "ty": "integer", "name": "id", "role": "synced"}, {"id": 2, "ty": "text", "name": "region", "role": "synced"}, {"id": 3, "ty": "numeric", "name": "amount", "role": "synced"}], "table_id": 2, "is_keyless": false}
2	2	public.product	{"name": "product", "pool": 0, "columns": [{"id": 1, "ty": "integer", "name": "id", "role": "synced"}, {"id": 2, "ty": "text", "name": "name", "role": "synced"}, {"id": 3, "ty": "text", "name": "picture", "role": "synced"}, {"id": 4, "ty": "integer", "name": "hits", "role": "insert_only"}], "table_id": 1, "is_keyless": false}
2	2	public.price	{"name": "price", "pool": 1, "columns": [{"id": 1, "ty": "integer", "name": "id", "role": "synced"}, {"id": 2, "ty": "text", "name": "region", "role": "synced"}, {"id": 3, "ty": "numeric", "name": "amount", "role": "synced"}], "table_id": 2, "is_keyless": false}
2	2	public.sale	{"name": "sale", "pool": null, "columns": [{"id": 1, "ty": "integer", "name": "product_id", "role": "synced"}, {"id": 2, "ty": "text", "name": "note", "role": "synced"}], "table_id": 0, "is_keyless": true}
4	3	public.rate	{"name": "rate", "pool": 0, "columns": [{"id": 1, "ty": "text", "name": "code", "role": "synced"}, {"id": 2, "ty": "numeric", "name": "value", "role": "synced"}], "table_id": 5, "is_keyless": false}
8	4	public.page	{"name": "page", "pool": 0, "columns": [{"id": 1, "ty": "integer", "name": "id", "role": "synced"}, {"id": 2, "ty": "text", "name": "title", "role": "synced"}, {"id": 3, "ty": "jsonb", "name": "body", "role": "synced"}, {"id": 4, "ty": "integer", "name": "version", "role": "insert_only"}, {"id": 5, "ty": "text", "name": "path", "role": "insert_only"}], "table_id": 7, "is_keyless": false}
10	5	public.customer	{"name": "customer", "pool": 0, "columns": [{"id": 1, "ty": "bigint", "name": "id", "role": "synced"}, {"id": 2, "ty": "text", "name": "name", "role": "synced"}], "table_id": 9, "is_keyless": false}
\.


--
-- Data for Name: applied_value; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.applied_value (run_id, apply_id, change_id, "position", side, text, bytes) FROM stdin;
\.


--
-- Data for Name: apply; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.apply (apply_id, run_id, applied_by, applied_at, units, undoes, entities, owner, on_blocked, on_stale, inserts, updates, deletes, cascaded, can_undo, reverts, side_writes, comment, approvals) FROM stdin;
1	1	kept	2027-01-01 00:16:51.009101+00	{1,2,3}	\N	{product}	kept	skip	skip	5	0	0	0	t	f	[]	\N	[]
2	2	kept	2027-01-01 00:16:51.083491+00	{4,5}	\N	{product}	kept	cascade	error	0	2	2	1	t	f	[]	\N	[]
3	4	kept	2027-01-01 00:16:51.625141+00	{10,11}	\N	{rate}	kept	skip	skip	2	0	0	0	t	f	[]	\N	[]
4	8	kept	2027-01-01 00:16:52.164133+00	{14}	\N	{page}	kept	error	error	1	0	0	0	t	f	[]	Launch	[{"at": "2027-01-01T00:16:52.10191+00:00", "by": "postgres", "units": [14], "comment": "Read"}]
5	10	kept	2027-01-01 00:16:52.632678+00	{18}	\N	{customer}	kept	skip	skip	1	0	0	0	t	f	[]	\N	[]
\.


--
-- Data for Name: base; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.base (base_id, table_id, entity, origin, token, version, head) FROM stdin;
5	7	page	[null,"design"]	8628709095426095110	4	{"files": 17862, "census": {"here": 4, "open": 2, "entries": 4}, "layout": {"key": [0], "awaited": [], "columns": [{"id": 1, "ty": "integer", "name": "id", "family": "number"}, {"id": 2, "ty": "text", "name": "title", "family": "text"}, {"id": 3, "ty": "jsonb", "name": "body", "family": "jsonb"}], "last_id": 3}, "filters": 9444422325801888874, "horizon": {"xid": 845, "footing": 1025882482934286369}, "missing": "absent", "identity": null}
1	1	product	[null,"design"]	-5500217583470234680	3	{"files": 17599, "census": {"here": 2, "open": 0, "entries": 2}, "layout": {"key": [0], "awaited": [], "columns": [{"id": 1, "ty": "integer", "name": "id", "family": "number"}, {"id": 2, "ty": "text", "name": "name", "family": "text"}, {"id": 3, "ty": "text", "name": "picture", "family": "text"}], "last_id": 4}, "filters": 8016020277962926049, "horizon": {"xid": 775, "footing": 13842109038407733834}, "missing": "absent", "identity": null}
2	2	product	[null,"design"]	4868542545680976876	3	{"files": 17607, "census": {"here": 1, "open": 0, "entries": 1}, "layout": {"key": [0, 1], "awaited": [], "columns": [{"id": 1, "ty": "integer", "name": "id", "family": "number"}, {"id": 2, "ty": "text", "name": "region", "family": "text"}, {"id": 3, "ty": "numeric", "name": "amount", "family": "number"}], "last_id": 3}, "filters": 8016020277962926049, "horizon": null, "missing": "absent", "identity": null}
4	6	tariff	["self","design"]	5895060149749908143	1	{"files": 17655, "census": {"here": 0, "open": 0, "entries": 0}, "layout": {"key": [0], "awaited": [], "columns": [{"id": 1, "ty": "text", "name": "code", "family": "text"}, {"id": 2, "ty": "numeric", "name": "value", "family": "number"}], "last_id": 2}, "filters": 9444422325801888874, "horizon": {"xid": 804, "footing": 8726606608753899106}, "missing": "absent", "identity": null}
3	5	rate	[null,"design"]	-3018263635193091141	3	{"files": 17648, "census": {"here": 2, "open": 1, "entries": 2}, "layout": {"key": [0], "awaited": [], "columns": [{"id": 1, "ty": "text", "name": "code", "family": "text"}, {"id": 2, "ty": "numeric", "name": "value", "family": "number"}], "last_id": 2}, "filters": 9444422325801888874, "horizon": {"xid": 804, "footing": 3020972986564570362}, "missing": "absent", "identity": null}
\.


--
-- Data for Name: base_page; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.base_page (base_id, last, entries) FROM stdin;
1	\\xffffffffffffffffff	\\x26020295dea4b888ccb7a630abe3e5e7dec7e0d563060202eec480b6bff983e148fd8cee8cd1a6dce1d80106020299af89e7f6e983904800
2	\\xffffffffffffffffffffffffffffffffff	\\x2602aef2b2e5d39498d06002aef2b2e5d39498d0609caba4f48bb09dabfe01
3	\\xffffffffffffffffff	\\x2683ae82e3acb1c9c4830183ae82e3acb1c9c48301020eaec293a6cecb85c6d201aec293a6cecb85c6d20114
5	\\xffffffffffffffffff	\\x2e0202abbea0e0919db19219d68fac8bd091c3c8c301060202feccecbed28dfaa37b000c02060204cf8898c7b685caabbe0100
\.


--
-- Data for Name: base_patch; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.base_patch (base_id, last, entries) FROM stdin;
1	\\xffffffffffffffffff	\\xe004
\.


--
-- Data for Name: brought_file; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.brought_file (location, hash, file, spared) FROM stdin;
/srv/kept/here/car.txt	29498254fb9ea0830a9d0713a59fe788	{"stat": {"hash": "29498254fb9ea0830a9d0713a59fe788", "mode": 384, "size": 10, "modified": 1798762611013244}, "place": {"path": "car.txt", "root": "/srv/kept/here", "origin": ["[null,\\"/srv/kept/there/car.txt\\"]", "[\\"product\\",\\"\\",\\"car.txt\\"]"], "table_id": 1, "reference": "car.txt"}, "replaces": ["next.787.829988ac79df60f.0", {"hash": "c9cbc8166703d7b011d9552b2b5188a5", "mode": 384, "size": 5, "modified": 1798762610840051}]}	f
\.


--
-- Data for Name: conflict; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.conflict (conflict_id, entity, table_name, key, node, here, there, outcome, reason, detected_at, resolved_at, resolved_by) FROM stdin;
\.


--
-- Data for Name: dictionary; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.dictionary (dictionary, source_value, value) FROM stdin;
colours	Navy	Blue
\.


--
-- Data for Name: entity; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.entity (entity, owner, main_table, source, source_schema, label, warnings, ignore, scope, capture, local_edits, file_mappings, settings, label_settings, predates_base, after_apply, approvals) FROM stdin;
product	kept	public.product	\N	design	name	report	{hits}	{}	\N	\N	[{"root": "/srv/kept/here", "prefix": "", "source_root": "/srv/kept/there", "source_prefix": ""}]	{"lc_time": "C", "lc_numeric": "C", "default_text_search_config": "pg_catalog.english"}	\N	\N	\N	0
dealer	kept	public.car	\N	design	\N	report	{}	{"dealer": 17}	\N	\N	[]	{"lc_time": "C", "lc_numeric": "C", "default_text_search_config": "pg_catalog.english"}	\N	\N	\N	0
totals	kept	public.totals	\N	\N	\N	report	{}	{}	\N	\N	[]	{"lc_time": "C", "lc_numeric": "C", "default_text_search_config": "pg_catalog.english"}	\N	\N	\N	0
rate	kept	public.rate	\N	design	\N	report	{}	{}	trigger	\N	[]	{"lc_time": "C", "lc_numeric": "C", "default_text_search_config": "pg_catalog.english"}	\N	\N	\N	0
tariff	kept	public.tariff	self	design	\N	report	{}	{}	trigger	\N	[]	{"lc_time": "C", "lc_numeric": "C", "default_text_search_config": "pg_catalog.english"}	\N	\N	\N	0
page	kept	public.page	\N	design	title	report	{}	{}	\N	\N	[]	{"lc_time": "C", "lc_numeric": "C", "default_text_search_config": "pg_catalog.english"}	\N	\N	\N	1
rule	kept	public.rule	\N	\N	\N	report	{}	{}	\N	\N	[]	{"lc_time": "C", "lc_numeric": "C", "default_text_search_config": "pg_catalog.english"}	\N	\N	\N	0
customer	kept	public.customer	\N	\N	\N	report	{}	{}	\N	\N	[]	{"lc_time": "C", "lc_numeric": "C", "default_text_search_config": "pg_catalog.english"}	\N	\N	\N	0
\.


--
-- Data for Name: entity_table; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.entity_table (entity, table_name, parent, link, parent_columns, key, ignore, insert_only, filter, deletes, sequences, source_table, version_column, delta_table, before_table, table_id, inserts, source_filter, local_id, mappings, owns, translated, mapped_against, target, view, files, with_heirs, filter_settings, source_filter_settings, compared, stamps, predates_base, fill) FROM stdin;
product	public.price	public.product	{id}	{id}	{}	{hits}	{}	\N	t	t	\N	\N	syncunit_delta.price	syncunit_before.price	2	t	\N	\N	{}	{}	{}	\N	copy	\N	{}	t	\N	\N	{id,region,amount}	{}	f	{}
product	public.product	\N	{}	{}	{}	{hits}	{}	(id < 100)	t	t	\N	\N	syncunit_delta.product	syncunit_before.product	1	t	\N	\N	{}	{}	{}	\N	copy	\N	{"picture": "block"}	t	\N	\N	{id,name,picture}	{}	f	{}
page	public.page	\N	{}	{}	{}	{}	{}	\N	t	t	\N	\N	syncunit_delta.page	syncunit_before.page	7	t	\N	id	{}	{}	{body}	[{"id": "integer", "body": "jsonb", "path": "text", "title": "text", "version": "integer"}, {"id": "integer", "body": "jsonb", "path": "text", "title": "text", "version": "integer"}]	copy	\N	{}	t	\N	\N	{id,title,body,version,path}	{version}	f	{"path": "('/'::text || id)"}
rule	public.rule	\N	{}	{}	{}	{}	{}	\N	t	t	\N	\N	syncunit_delta.rule	syncunit_before.rule	8	t	\N	\N	{}	{}	{}	\N	copy	\N	{}	t	\N	\N	{}	{}	f	{}
dealer	public.car	\N	{}	{}	{}	{}	{}	\N	t	t	stock	\N	syncunit_delta.car	syncunit_before.car	3	t	\N	id	{"colour": {"dictionary": "colours", "expression": "paint"}}	{}	{twin}	[{"id": "integer", "no": "integer", "twin": "integer", "colour": "text", "dealer": "integer"}, {"id": "integer", "no": "integer", "twin": "integer", "paint": "text"}]	copy	\N	{}	t	\N	\N	{id,dealer,no,colour,twin}	{}	f	{}
totals	public.totals	\N	{}	{}	{region}	{}	{}	\N	t	f	\N	\N	syncunit_delta.totals	syncunit_before.totals	4	t	\N	\N	{}	{}	{}	[{"sum": "numeric", "region": "text"}, {"sum": "numeric", "region": "text"}]	copy	{"path": ["public"], "query": "SELECT region, sum(amount) FROM \\"design\\".\\"price\\" GROUP BY 1\\n", "append": false, "tables": [[{"name": "price", "schema": "design"}, {"amount": "numeric", "region": "text"}]], "columns": [{"ty": "text", "name": "region", "is_foreign": false}, {"ty": "numeric", "name": "sum", "is_foreign": false}], "unsteady": [], "aggregates": ["sum"]}	{}	t	\N	\N	{region,sum}	{}	f	{}
rate	public.rate	\N	{}	{}	{}	{}	{}	\N	t	t	\N	\N	syncunit_delta.rate	syncunit_before.rate	5	t	\N	\N	{}	{}	{}	\N	copy	\N	{}	t	\N	\N	{code,value}	{}	f	{}
tariff	public.tariff	\N	{}	{}	{}	{}	{}	\N	t	t	\N	\N	syncunit_delta.tariff	syncunit_before.tariff	6	t	\N	\N	{}	{}	{}	\N	copy	\N	{}	t	\N	\N	{code,value}	{}	f	{}
customer	public.customer	\N	{}	{}	{}	{}	{}	\N	t	t	\N	\N	syncunit_delta.customer	syncunit_before.customer	9	t	\N	\N	{}	{}	{}	\N	copy	\N	{}	t	\N	\N	{}	{}	f	{}
\.


--
-- Data for Name: event; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.event (entity, table_id, seq, op, lsn, at, old, new, note) FROM stdin;
\.


--
-- Data for Name: failure; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.failure (entity, failed_at, error) FROM stdin;
\.


--
-- Data for Name: feed; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.feed (feed, owner, source, via, "position", committed, stored_by) FROM stdin;
syncunit_1a087d8a2b0807ec	kept	self	trigger	{"trigger": {"seen": {"own": null, "xip": [], "xmax": 804, "xmin": 804, "system": "7725626580758694318"}, "token": 9101989981369570932}}	\N	804
\.


--
-- Data for Name: id_meaning; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.id_meaning (run_id, apply_id, table_id, id, key) FROM stdin;
3	0	3	1	{"2": "17", "3": "1"}
\.


--
-- Data for Name: id_memory; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.id_memory (table_id, entity, origin, version, epoch, stretches, issuer, shared_up_to) FROM stdin;
7	page	[null,"design"]	2	0	\\x800000000000000100000000000000028000000000000001000000000000000300000000000000030000000000000004	\N	2
\.


--
-- Data for Name: incoming; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.incoming (link_id, table_id, key, shown_key, intent, version, keepers, digests, arrived_at, is_held, conflict_id, reason, is_aside, is_ruling) FROM stdin;
\.


--
-- Data for Name: known_table; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.known_table (table_id, known_as, known_oid, columns, last_column_id) FROM stdin;
2	"public"."price"	17607	[{"id": 1, "name": "id", "delta_name": "id"}, {"id": 2, "name": "region", "delta_name": "region"}, {"id": 3, "name": "amount", "delta_name": "amount"}]	3
1	"public"."product"	17599	[{"id": 1, "name": "id", "delta_name": "id"}, {"id": 2, "name": "name", "delta_name": "name"}, {"id": 3, "name": "picture", "delta_name": "picture"}, {"id": 4, "name": "hits", "delta_name": "hits"}]	4
3	"public"."car"	17633	[{"id": 1, "name": "id", "delta_name": "id"}, {"id": 2, "name": "dealer", "delta_name": "dealer"}, {"id": 3, "name": "no", "delta_name": "no"}, {"id": 4, "name": "colour", "delta_name": "colour"}, {"id": 5, "name": "twin", "delta_name": "twin"}]	5
4	"public"."totals"	17767	[{"id": 1, "name": "region", "delta_name": "region"}, {"id": 2, "name": "sum", "delta_name": "sum"}]	2
5	"public"."rate"	17648	[{"id": 1, "name": "code", "delta_name": "code"}, {"id": 2, "name": "value", "delta_name": "value"}]	2
6	"public"."tariff"	17655	[{"id": 1, "name": "code", "delta_name": "code"}, {"id": 2, "name": "value", "delta_name": "value"}]	2
7	"public"."page"	17862	[{"id": 1, "name": "id", "delta_name": "id"}, {"id": 2, "name": "title", "delta_name": "title"}, {"id": 3, "name": "body", "delta_name": "body"}, {"id": 4, "name": "version", "delta_name": "version"}, {"id": 5, "name": "path", "delta_name": "path"}]	5
8	"public"."rule"	17662	[{"id": 1, "name": "id", "delta_name": "id"}, {"id": 2, "name": "text", "delta_name": "text"}]	2
9	"public"."customer"	17670	[{"id": 1, "name": "id", "delta_name": "id"}, {"id": 2, "name": "name", "delta_name": "name"}]	2
\.


--
-- Data for Name: last_event; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.last_event (table_id, seq) FROM stdin;
\.


--
-- Data for Name: link; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.link (link_id, node, is_parent, state, sent, acknowledged, received, last_export_at, last_import_at) FROM stdin;
2	kiosk	f	{"doubt": null, "heard": 0, "marks": {"epoch": 0, "serial": 0, "received": 0, "acknowledged": 0, "unacknowledged": []}, "repair": null, "has_all": false, "is_behind": false, "left_there": null, "nodes_seen": 0}	0	0	0	\N	\N
1	hq	t	{"doubt": null, "heard": 852077810677096, "marks": {"epoch": 0, "serial": 0, "received": 852077810677096, "acknowledged": 0, "unacknowledged": []}, "repair": null, "has_all": true, "is_behind": false, "left_there": null, "nodes_seen": 0}	0	0	1	\N	2027-01-01 00:16:52.589178+00
\.


--
-- Data for Name: log; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.log (tap, txid, n, at, op, key, old, by) FROM stdin;
679892246588269	859	35455792	2027-01-01 00:16:52.640525+00	insert	{1000000000001}	\N	\N
\.


--
-- Data for Name: node; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.node (node, parent, number, listed, removed, server, login) FROM stdin;
hq	\N	0	t	f	\N	\N
shop	hq	1	t	f	\N	\N
kiosk	shop	2	t	f	\N	\N
\.


--
-- Data for Name: ordering; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.ordering (run_id, unit_id, change_id, needs_change_id, timing) FROM stdin;
\.


--
-- Data for Name: outgoing; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.outgoing (link_id, table_id, key, turn, intent, number, digests, conflict_id, cells, sent, is_ruling) FROM stdin;
2	9	{1}	1	change	\N	{0}	\N	\\x	\N	f
\.


--
-- Data for Name: pending; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.pending (entity, table_id, op, key, n, old, at, by, tap) FROM stdin;
rate	5	look	{NOK}	\N	\N	\N	\N	\N
rate	5	update	{NOK}	35200784	{}	2027-01-01 00:16:51.786674+00	postgres as kept	\N
\.


--
-- Data for Name: piece; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.piece (link_id, stand_in, number, packed) FROM stdin;
\.


--
-- Data for Name: reference; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.reference (owner, from_table, from_columns, to_table, to_columns, condition, path, pattern, in_array, is_translated) FROM stdin;
kept	public.review	{product_id}	public.product	{id}				f	f
kept	public.page	{body}	public.page	{id}		$.link		f	t
\.


--
-- Data for Name: reserved_id; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.reserved_id (table_id, entity, key, id) FROM stdin;
3	dealer	int4 (17,1)	1
\.


--
-- Data for Name: route; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.route (entity, direction, node_column, on_conflict, max_deletes) FROM stdin;
customer	both	\N	root	\N
\.


--
-- Data for Name: routed_row; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.routed_row (table_id, key, digest, size, address, holders, keepers, cells) FROM stdin;
9	{1}	4610594922028793547	39	\N	{1,2}	[]	\\x8e256c1a5543a97d78760575da61aaf9299e158dde7710a6
\.


--
-- Data for Name: routed_table; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.routed_table (table_id, entity, tap, basis) FROM stdin;
9	customer	679892246588269	{"key": [{"id": 1, "name": "id", "delta_name": "id"}], "shape": [{"id": 1, "ty": "bigint", "name": "id", "number": 1, "spelling": "integer"}, {"id": 2, "ty": "text", "name": "name", "number": 2, "spelling": "text"}], "labels": [], "shares": 1545466502293162629, "columns": [{"id": 1, "name": "id", "delta_name": "id"}, {"id": 2, "name": "name", "delta_name": "name"}], "footing": {"log": "53cb838a72897c5ea29345cb5bb034b0", "leaves": [17670], "system": "7725626580758694318", "columns": "ba3932b4bf9ef97dc7ab5a0ac8029d4f", "storage": "59573896edef0079448c5bd1acd95062", "recorder": "7f2f981148cdfd544ebe8e12b30e37e6"}, "has_stand_ins": true}
\.


--
-- Data for Name: run; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.run (run_id, entities, owner, run_by, started_at, sources, session, pinned) FROM stdin;
1	{product}	kept	kept	2027-01-01 00:16:50.927003+00	{}	306f5d33a5911.19ca	f
2	{product}	kept	kept	2027-01-01 00:16:51.016829+00	{}	306f5d33a5911.19ca	f
3	{product,dealer,totals}	kept	kept	2027-01-01 00:16:51.209637+00	{}	306f5d33a5911.19ca	t
4	{rate}	kept	kept	2027-01-01 00:16:51.520659+00	{}	306f5d33a5911.19ca	f
5	{tariff}	kept	kept	2027-01-01 00:16:51.520659+00	{self}	306f5d33a5911.19ca	f
6	{rate}	kept	kept	2027-01-01 00:16:51.786873+00	{}	306f5d33a5911.19ca	f
7	{page}	kept	kept	2027-01-01 00:16:52.010347+00	{}	306f5d33a5911.19ca	f
8	{page}	kept	kept	2027-01-01 00:16:52.052503+00	{}	306f5d33a5911.19ca	f
9	{page}	kept	kept	2027-01-01 00:16:52.187268+00	{}	306f5d350bc6c.19df	f
10	{customer}	kept	kept	2027-01-01 00:16:52.56087+00	{"node \\"hq\\""}	306f5d350bc6c.19df	f
\.


--
-- Data for Name: run_table; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.run_table (run_id, table_name, method, inserts, updates, deletes, bytes_received, elapsed, entity, whole, source_table, notes, table_id, columns, why, kept, filter, ignore, insert_only, is_mapped, pool, rows_kept, units_kept, base) FROM stdin;
1	public.product	merge	3	0	0	87	00:00:00.0052	product	t	"design"."product"	{}	1	{"key": [1], "roles": {"1": "synced", "2": "synced", "3": "synced", "4": "kept"}, "sequences": {}, "with_heirs": false}	the table is small here	0	(id < 100)	{hits}	{}	t	0	0	0	{"layout": {"key": [0], "awaited": [], "columns": [{"id": 1, "ty": "integer", "name": "id", "family": "number"}, {"id": 2, "ty": "text", "name": "name", "family": "text"}, {"id": 3, "ty": "text", "name": "picture", "family": "text"}], "last_id": 4}, "origin": "[null,\\"design\\"]", "local_edits": "keep"}
1	public.price	merge	2	0	0	76	00:00:00.002126	product	t	"design"."price"	{}	2	{"key": [1, 2], "roles": {"1": "synced", "2": "synced", "3": "synced"}, "sequences": {}, "with_heirs": false}	the table is small here	0	\N	{}	{}	f	1	0	0	{"layout": {"key": [0, 1], "awaited": [], "columns": [{"id": 1, "ty": "integer", "name": "id", "family": "number"}, {"id": 2, "ty": "text", "name": "region", "family": "text"}, {"id": 3, "ty": "numeric", "name": "amount", "family": "number"}], "last_id": 3}, "origin": "[null,\\"design\\"]", "local_edits": "keep"}
2	public.product	merge	0	1	1	60	00:00:00.004975	product	t	"design"."product"	{}	1	{"key": [1], "roles": {"1": "synced", "2": "synced", "3": "synced", "4": "kept"}, "sequences": {}, "with_heirs": false}	the table is small here	0	(id < 100)	{hits}	{}	t	0	0	0	{"layout": {"key": [0], "awaited": [], "columns": [{"id": 1, "ty": "integer", "name": "id", "family": "number"}, {"id": 2, "ty": "text", "name": "name", "family": "text"}, {"id": 3, "ty": "text", "name": "picture", "family": "text"}], "last_id": 4}, "origin": "[null,\\"design\\"]", "local_edits": "keep"}
2	public.price	merge	0	1	1	40	00:00:00.001927	product	t	"design"."price"	{}	2	{"key": [1, 2], "roles": {"1": "synced", "2": "synced", "3": "synced"}, "sequences": {}, "with_heirs": false}	the table is small here	0	\N	{}	{}	f	1	0	0	{"layout": {"key": [0, 1], "awaited": [], "columns": [{"id": 1, "ty": "integer", "name": "id", "family": "number"}, {"id": 2, "ty": "text", "name": "region", "family": "text"}, {"id": 3, "ty": "numeric", "name": "amount", "family": "number"}], "last_id": 3}, "origin": "[null,\\"design\\"]", "local_edits": "keep"}
3	public.car	merge	1	0	0	51	00:00:00.001802	dealer	t	"design"."stock"	{}	3	{"key": [2, 3], "roles": {"1": "insert_only", "2": "synced", "3": "synced", "4": "synced", "5": "synced"}, "sequences": {}, "with_heirs": false}	the table is small here	0	\N	{}	{}	t	0	0	0	\N
3	public.product	merge	1	1	0	100	00:00:00.004644	product	t	"design"."product"	{}	1	{"key": [1], "roles": {"1": "synced", "2": "synced", "3": "synced", "4": "kept"}, "sequences": {}, "with_heirs": false}	the table is small here	0	(id < 100)	{hits}	{}	t	1	0	0	{"layout": {"key": [0], "awaited": [], "columns": [{"id": 1, "ty": "integer", "name": "id", "family": "number"}, {"id": 2, "ty": "text", "name": "name", "family": "text"}, {"id": 3, "ty": "text", "name": "picture", "family": "text"}], "last_id": 4}, "origin": "[null,\\"design\\"]", "local_edits": "keep"}
3	public.price	merge	0	0	0	40	00:00:00.001354	product	t	"design"."price"	{}	2	{"key": [1, 2], "roles": {"1": "synced", "2": "synced", "3": "synced"}, "sequences": {}, "with_heirs": false}	the table is small here	0	\N	{}	{}	f	2	0	0	{"layout": {"key": [0, 1], "awaited": [], "columns": [{"id": 1, "ty": "integer", "name": "id", "family": "number"}, {"id": 2, "ty": "text", "name": "region", "family": "text"}, {"id": 3, "ty": "numeric", "name": "amount", "family": "number"}], "last_id": 3}, "origin": "[null,\\"design\\"]", "local_edits": "keep"}
3	public.totals	merge	1	0	0	32	00:00:00.000393	totals	t	"public"."totals"	{}	4	{"key": [1], "roles": {"1": "synced", "2": "synced"}, "sequences": {}, "with_heirs": false}	the table is small here	0	\N	{}	{}	t	3	0	0	\N
4	public.rate	merge	2	0	0	56	00:00:00.015559	rate	t	"design"."rate"	{}	5	{"key": [1], "roles": {"1": "synced", "2": "synced"}, "sequences": {}, "with_heirs": false}	this is the first run under capture; the table is small here	0	\N	{}	{}	f	0	0	0	{"layout": {"key": [0], "awaited": [], "columns": [{"id": 1, "ty": "text", "name": "code", "family": "text"}, {"id": 2, "ty": "numeric", "name": "value", "family": "number"}], "last_id": 2}, "origin": "[null,\\"design\\"]", "local_edits": "keep"}
5	public.tariff	merge	0	0	0	0	00:00:00.051062	tariff	t	"design"."tariff"	{}	6	{"key": [1], "roles": {"1": "synced", "2": "synced"}, "sequences": {}, "with_heirs": false}	this is the first run under capture; the table is small here	0	\N	{}	{}	f	0	0	0	{"layout": {"key": [0], "awaited": [], "columns": [{"id": 1, "ty": "text", "name": "code", "family": "text"}, {"id": 2, "ty": "numeric", "name": "value", "family": "number"}], "last_id": 2}, "origin": "[\\"self\\",\\"design\\"]", "local_edits": "keep"}
6	public.rate	log	0	0	0	56	00:00:00.016335	rate	t	"design"."rate"	{"rows of table rate with no captured write are taken to be equal"}	5	{"key": [1], "roles": {"1": "synced", "2": "synced"}, "sequences": {}, "with_heirs": false}	its changes are captured	0	\N	{}	{}	f	0	1	1	{"layout": {"key": [0], "awaited": [], "columns": [{"id": 1, "ty": "text", "name": "code", "family": "text"}, {"id": 2, "ty": "numeric", "name": "value", "family": "number"}], "last_id": 2}, "origin": "[null,\\"design\\"]", "local_edits": "keep"}
7	public.page	merge	0	0	0	85	00:00:00.00898	page	t	"design"."page"	{}	7	{"key": [1], "roles": {"1": "synced", "2": "synced", "3": "synced", "4": "insert_only", "5": "insert_only"}, "sequences": {}, "with_heirs": false}	the table is small here	0	\N	{}	{}	t	0	0	0	{"layout": {"key": [0], "awaited": [], "columns": [{"id": 1, "ty": "integer", "name": "id", "family": "number"}, {"id": 2, "ty": "text", "name": "title", "family": "text"}, {"id": 3, "ty": "jsonb", "name": "body", "family": "jsonb"}], "last_id": 3}, "origin": "[null,\\"design\\"]", "local_edits": "keep"}
8	public.page	merge	1	0	0	130	00:00:00.00601	page	t	"design"."page"	{}	7	{"key": [1], "roles": {"1": "synced", "2": "synced", "3": "synced", "4": "insert_only", "5": "insert_only"}, "sequences": {}, "with_heirs": false}	the table is small here	0	\N	{}	{}	t	0	1	1	{"layout": {"key": [0], "awaited": [], "columns": [{"id": 1, "ty": "integer", "name": "id", "family": "number"}, {"id": 2, "ty": "text", "name": "title", "family": "text"}, {"id": 3, "ty": "jsonb", "name": "body", "family": "jsonb"}], "last_id": 3}, "origin": "[null,\\"design\\"]", "local_edits": "keep"}
9	public.page	merge	0	1	1	103	00:00:00.01549	page	t	"design"."page"	{}	7	{"key": [1], "roles": {"1": "synced", "2": "synced", "3": "synced", "4": "insert_only", "5": "insert_only"}, "sequences": {}, "with_heirs": false}	the table is small here	0	\N	{}	{}	t	0	1	1	{"layout": {"key": [0], "awaited": [], "columns": [{"id": 1, "ty": "integer", "name": "id", "family": "number"}, {"id": 2, "ty": "text", "name": "title", "family": "text"}, {"id": 3, "ty": "jsonb", "name": "body", "family": "jsonb"}], "last_id": 3}, "origin": "[null,\\"design\\"]", "local_edits": "keep"}
10	public.customer	merge	1	0	0	26	00:00:00.00195	customer	f	"public"."customer"	{}	9	{"key": [1], "roles": {"1": "synced", "2": "synced"}, "sequences": {}, "with_heirs": false}	asked for	0	\N	{}	{}	f	0	0	0	\N
\.


--
-- Data for Name: shown_run; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.shown_run (run_id, shown_at) FROM stdin;
8	2027-01-01 00:16:52.090253+00
9	2027-01-01 00:16:52.371908+00
9	2027-01-01 00:16:52.402539+00
\.


--
-- Data for Name: stored_approval; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.stored_approval (run_id, unit_id, approved_by, approved_at, comment, changes, choices) FROM stdin;
8	14	postgres	2027-01-01 00:16:52.10191+00	Read	\N	\\xe3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
9	15	postgres	2027-01-01 00:16:52.40055+00	\N	\N	\\x317ceb75606a1ea06928685ec488cd603bfc17d5506cf01fa84d83192041c8e6
9	15	postgres	2027-01-01 00:16:52.422153+00	\N	\N	\\x317ceb75606a1ea06928685ec488cd603bfc17d5506cf01fa84d83192041c8e6
\.


--
-- Data for Name: stored_change; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.stored_change (change_id, run_id, unit_id, table_name, op, key, status, reason, nth, pool, changed, is_written, more, more_keys) FROM stdin;
1	1	1	public.product	insert	{"id": 1}	ready	\N	\N	0	unknown	t	0	\N
2	1	2	public.product	insert	{"id": 2}	ready	\N	\N	0	unknown	t	0	\N
3	1	3	public.product	insert	{"id": 3}	ready	\N	\N	0	unknown	t	0	\N
4	1	1	public.price	insert	{"id": 1, "region": "north"}	ready	\N	\N	1	unknown	t	0	\N
5	1	2	public.price	insert	{"id": 2, "region": "north"}	ready	\N	\N	1	unknown	t	0	\N
7	2	4	public.product	update	{"id": 1}	ready	\N	\N	0	there	t	0	\N
6	2	5	public.product	delete	{"id": 2}	blocked	sale references product (2) by sale_product_id_fkey	\N	0	there	t	0	\N
8	2	4	public.price	update	{"id": 1, "region": "north"}	ready	\N	\N	1	there	t	0	\N
9	2	5	public.price	delete	{"id": 2, "region": "north"}	ready	\N	\N	1	there	t	0	\N
10	3	8	public.car	insert	{"no": 1, "dealer": 17}	ready	\N	\N	0	\N	t	0	\N
11	3	6	public.product	update	{"id": 3}	ready	\N	\N	1	there	t	0	\N
12	3	7	public.product	insert	{"id": 4}	ready	\N	\N	1	there	t	0	\N
13	3	9	public.totals	insert	{"region": "north"}	ready	\N	\N	3	\N	t	0	\N
14	4	10	public.rate	insert	{"code": "EUR"}	ready	\N	\N	0	unknown	t	0	\N
15	4	11	public.rate	insert	{"code": "NOK"}	ready	\N	\N	0	unknown	t	0	\N
16	6	12	public.rate	update	{"code": "NOK"}	kept	rate (NOK) was changed here by postgres as kept at 2027-01-01 00:16:51+00	\N	0	here	f	0	\N
18	8	14	public.page	insert	{"id": 4}	ready	\N	\N	0	there	t	0	\N
17	8	13	public.page	delete	{"id": 3}	kept	page (3) was inserted here	\N	0	here	f	0	\N
19	9	15	public.page	update	{"id": 1}	ready	\N	\N	0	both	t	0	\N
20	9	16	public.page	delete	{"id": 2}	blocked	visit references page (2) by visit_page_id_fkey	\N	0	there	t	0	\N
21	9	17	public.page	delete	{"id": 3}	kept	page (3) was inserted here	\N	0	here	f	0	\N
22	10	18	public.customer	insert	{"id": 1}	ready	\N	\N	0	\N	t	0	\N
\.


--
-- Data for Name: stored_dependency; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.stored_dependency (run_id, change_id, needs_change_id, kind, constraint_name, reason, unit_id, table_name, production, local_edit, cause, more_changes, more_needs, more_reasons) FROM stdin;
1	4	1	requires	price_id_fkey	price (1, north) references product (1) by price_id_fkey	1	public.price	f	f	\N	\N	\N	\N
1	5	2	requires	price_id_fkey	price (2, north) references product (2) by price_id_fkey	2	public.price	f	f	\N	\N	\N	\N
2	6	9	requires	price_id_fkey	price references product (2) by price_id_fkey	5	public.product	f	f	\N	\N	\N	\N
2	6	\N	blocks	sale_product_id_fkey	sale references product (2) by sale_product_id_fkey	5	public.product	t	f	\N	\N	\N	\N
9	20	\N	blocks	visit_page_id_fkey	visit references page (2) by visit_page_id_fkey	16	public.page	t	f	\N	\N	\N	\N
\.


--
-- Data for Name: stored_file; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.stored_file (run_id, unit_id, change_id, file) FROM stdin;
1	1	1	{"old": null, "place": {"path": "car.txt", "root": "/srv/kept/here", "origin": ["[null,\\"/srv/kept/there/car.txt\\"]", "[\\"product\\",\\"\\",\\"car.txt\\"]"], "table_id": 1, "reference": "car.txt"}, "column": "picture", "source": [null, "/srv/kept/there", "car.txt"], "wanted": {"hash": "c9cbc8166703d7b011d9552b2b5188a5", "mode": 384, "size": 5, "modified": 1798762610840051}}
2	4	7	{"old": {"hash": "c9cbc8166703d7b011d9552b2b5188a5", "mode": 384, "size": 5, "modified": 1798762610840051}, "place": {"path": "car.txt", "root": "/srv/kept/here", "origin": ["[null,\\"/srv/kept/there/car.txt\\"]", "[\\"product\\",\\"\\",\\"car.txt\\"]"], "table_id": 1, "reference": "car.txt"}, "column": "picture", "source": [null, "/srv/kept/there", "car.txt"], "wanted": {"hash": "29498254fb9ea0830a9d0713a59fe788", "mode": 384, "size": 10, "modified": 1798762611013244}}
3	7	12	{"old": null, "place": {"path": "drone.txt", "root": "/srv/kept/here", "origin": ["[null,\\"/srv/kept/there/drone.txt\\"]", "[\\"product\\",\\"\\",\\"drone.txt\\"]"], "table_id": 1, "reference": "drone.txt"}, "column": "picture", "source": [null, "/srv/kept/there", "drone.txt"], "wanted": {"hash": "50858697797ba3d4afd580387304dca5", "mode": 384, "size": 5, "modified": 1798762611092051}}
\.


--
-- Data for Name: stored_unit; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.stored_unit (unit_id, run_id, entity, key, label, change, inserts, updates, deletes, requires, status, reason, plain_reason, reason_tables, changed, settled, remarks) FROM stdin;
1	1	product	{"id": 1}	Car	insert	2	0	0	{}	ready	\N	\N	\N	unknown	0	\N
2	1	product	{"id": 2}	Boat	insert	2	0	0	{}	ready	\N	\N	\N	unknown	0	\N
3	1	product	{"id": 3}	Bike	insert	1	0	0	{}	ready	\N	\N	\N	unknown	0	\N
4	2	product	{"id": 1}	Car	update	0	2	0	{}	ready	\N	\N	\N	there	0	\N
5	2	product	{"id": 2}	Boat	delete	0	0	2	{}	blocked	sale references product "Boat" (2) by sale_product_id_fkey	sale references product (2) by sale_product_id_fkey	{public.product,public.sale}	there	0	[{"op": "delete", "gist": "in use", "table": "product", "users": 1, "status": "blocked", "changes": 1, "referenced": "product", "referencing": "sale", "has_more_users": false, "is_of_a_constraint": true}]
6	3	product	{"id": 3}	Bicycle	update	0	1	0	{}	ready	\N	\N	\N	there	0	\N
7	3	product	{"id": 4}	Drone	insert	1	0	0	{}	ready	\N	\N	\N	there	0	\N
8	3	dealer	{"no": 1, "dealer": 17}	\N	insert	1	0	0	{}	ready	\N	\N	\N	\N	0	\N
9	3	totals	{"region": "north"}	\N	insert	1	0	0	{}	ready	\N	\N	\N	\N	0	\N
10	4	rate	{"code": "EUR"}	\N	insert	1	0	0	{}	ready	\N	\N	\N	unknown	0	\N
11	4	rate	{"code": "NOK"}	\N	insert	1	0	0	{}	ready	\N	\N	\N	unknown	0	\N
12	6	rate	{"code": "NOK"}	\N	update	0	0	0	{}	kept	rate (NOK) was changed here by postgres as kept at 2027-01-01 00:16:51+00	\N	\N	here	0	\N
13	8	page	{"id": 3}	Ours	delete	0	0	0	{}	kept	page (3) was inserted here	\N	\N	here	0	\N
14	8	page	{"id": 4}	Theirs	insert	1	0	0	{}	ready	\N	\N	\N	there	0	\N
15	9	page	{"id": 1}	Welcome	update	0	1	0	{}	ready	\N	\N	\N	both	0	\N
16	9	page	{"id": 2}	Old	delete	0	0	1	{}	blocked	visit references page "Old" (2) by visit_page_id_fkey (2 rows of visit)	visit references page (2) by visit_page_id_fkey	{public.page,public.visit}	there	0	[{"op": "delete", "gist": "in use", "table": "page", "users": 2, "status": "blocked", "changes": 1, "referenced": "page", "referencing": "visit", "has_more_users": false, "is_of_a_constraint": true}]
17	9	page	{"id": 3}	Ours	delete	0	0	0	{}	kept	page (3) was inserted here	\N	\N	here	0	\N
18	10	customer	{"id": 1}	\N	insert	1	0	0	{}	ready	\N	\N	\N	\N	0	\N
\.


--
-- Data for Name: tree; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.tree (is_one, owner, node, nodes_seen, identity) FROM stdin;
t	kept	shop	-688409468989962425	df01e241ead9856cdbc5814b06715c5d421144e3db11ec58f79f682e307b6aa2
\.


--
-- Data for Name: unchanged_value; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.unchanged_value (run_id, unit_id, change_id, columns) FROM stdin;
\.


--
-- Data for Name: watch; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.watch (entity, table_id, owner, own_tap, source_taps, is_history, feed, seen, basis) FROM stdin;
tariff	6	kept	{"id": 294204688054624, "key": ["code"], "old": [], "table": "\\"public\\".\\"tariff\\"", "unread": [], "condition": null}	[{"id": 1013165201964309, "key": ["code"], "old": null, "table": "\\"design\\".\\"tariff\\"", "unread": [], "condition": null}]	f	syncunit_1a087d8a2b0807ec	{"own": [804, 35197095], "xip": [], "xmax": 804, "xmin": 804, "system": "7725626580758694318"}	{"here": {"log": "53cb838a72897c5ea29345cb5bb034b0", "leaves": [17655], "system": "7725626580758694318", "columns": "0e7363162d4e9cc0fa62155886b1d863", "storage": "857b366cd59138e5fd20304d5ff2921f", "recorder": "e92f19eedc76f4a9aff34430102fbb0b"}, "rows": 0, "bytes": 8192, "there": [{"log": "7444490e13f16bba66d5dd1a365e3b96", "leaves": [17699], "system": "7725626580758694318", "columns": "0e7363162d4e9cc0fa62155886b1d863", "storage": "9256ef99a3c8464091dea36c340af0a6", "recorder": "e2ca7f2b81249a03871e160629c27d2b"}], "set_up": 6898978456858630765}
rate	5	kept	{"id": 977824160992025, "key": ["code"], "old": [], "table": "\\"public\\".\\"rate\\"", "unread": [], "condition": null}	[{"id": 752634066932506, "key": ["code"], "old": null, "table": "\\"design\\".\\"rate\\"", "unread": [], "condition": null}]	f	\N	{"own": [818, 35201127], "xip": [], "xmax": 818, "xmin": 818, "system": "7725626580758694318"}	{"here": {"log": "53cb838a72897c5ea29345cb5bb034b0", "leaves": [17648], "system": "7725626580758694318", "columns": "0e7363162d4e9cc0fa62155886b1d863", "storage": "55d797ebfca2925e488b9e324f325859", "recorder": "77e0c273fcaecc08ae790f4e6c1113ae"}, "rows": 102, "bytes": 16384, "there": [{"log": "53cb838a72897c5ea29345cb5bb034b0", "leaves": [17692], "system": "7725626580758694318", "columns": "0e7363162d4e9cc0fa62155886b1d863", "storage": "4b7fff935a935797f24ced33b3056ef2", "recorder": "96627c5a2f87b69a1314130862fd2e06"}], "set_up": 11917883093105382145}
\.


--
-- Data for Name: car; Type: TABLE DATA; Schema: syncunit_before; Owner: kept
--

COPY syncunit_before.car (_run_id, _unit_id, _change_id, _op, id, dealer, no, colour, twin) FROM stdin;
\.


--
-- Data for Name: customer; Type: TABLE DATA; Schema: syncunit_before; Owner: kept
--

COPY syncunit_before.customer (_run_id, _unit_id, _change_id, _op, id, name) FROM stdin;
\.


--
-- Data for Name: page; Type: TABLE DATA; Schema: syncunit_before; Owner: kept
--

COPY syncunit_before.page (_run_id, _unit_id, _change_id, _op, id, title, body, version, path) FROM stdin;
9	15	19	update	1	Start	\N	1	\N
\.


--
-- Data for Name: price; Type: TABLE DATA; Schema: syncunit_before; Owner: kept
--

COPY syncunit_before.price (_run_id, _unit_id, _change_id, _op, id, region, amount) FROM stdin;
2	4	8	update	1	north	1.0
\.


--
-- Data for Name: product; Type: TABLE DATA; Schema: syncunit_before; Owner: kept
--

COPY syncunit_before.product (_run_id, _unit_id, _change_id, _op, id, name, picture, hits) FROM stdin;
2	4	7	update	1	Car	car.txt	0
3	6	11	update	3	Bike	\N	0
\.


--
-- Data for Name: rate; Type: TABLE DATA; Schema: syncunit_before; Owner: kept
--

COPY syncunit_before.rate (_run_id, _unit_id, _change_id, _op, code, value) FROM stdin;
6	12	16	update	NOK	12
\.


--
-- Data for Name: rule; Type: TABLE DATA; Schema: syncunit_before; Owner: kept
--

COPY syncunit_before.rule (_run_id, _unit_id, _change_id, _op, id, text) FROM stdin;
\.


--
-- Data for Name: tariff; Type: TABLE DATA; Schema: syncunit_before; Owner: kept
--

COPY syncunit_before.tariff (_run_id, _unit_id, _change_id, _op, code, value) FROM stdin;
\.


--
-- Data for Name: totals; Type: TABLE DATA; Schema: syncunit_before; Owner: kept
--

COPY syncunit_before.totals (_run_id, _unit_id, _change_id, _op, region, sum) FROM stdin;
\.


--
-- Data for Name: log; Type: TABLE DATA; Schema: syncunit_capture; Owner: kept
--

COPY syncunit_capture.log (tap, txid, at, op, key, old, by) FROM stdin;
\.


--
-- Data for Name: reader; Type: TABLE DATA; Schema: syncunit_capture; Owner: kept
--

COPY syncunit_capture.reader (name, tap, role, since, horizon, pruned, tokens, read_at) FROM stdin;
syncunit_1a087d8a2b0807ec	1013165201964309	kept	800	800	800	{9101989981369570932}	2027-01-01 00:16:51.746539+00
\.


--
-- Data for Name: car; Type: TABLE DATA; Schema: syncunit_delta; Owner: kept
--

COPY syncunit_delta.car (_run_id, _unit_id, _change_id, _op, id, dealer, no, colour, twin) FROM stdin;
3	8	10	insert	1	17	1	Blue	1
\.


--
-- Data for Name: customer; Type: TABLE DATA; Schema: syncunit_delta; Owner: kept
--

COPY syncunit_delta.customer (_run_id, _unit_id, _change_id, _op, id, name) FROM stdin;
10	18	22	insert	1	Ann
\.


--
-- Data for Name: page; Type: TABLE DATA; Schema: syncunit_delta; Owner: kept
--

COPY syncunit_delta.page (_run_id, _unit_id, _change_id, _op, id, title, body, version, path) FROM stdin;
8	14	18	insert	4	Theirs	\N	1	\N
8	13	17	delete	3	Ours	\N	1	\N
9	15	19	update	1	Start	{"link": 4}	1	\N
9	16	20	delete	2	Old	\N	1	\N
9	17	21	delete	3	Ours	\N	1	\N
\.


--
-- Data for Name: price; Type: TABLE DATA; Schema: syncunit_delta; Owner: kept
--

COPY syncunit_delta.price (_run_id, _unit_id, _change_id, _op, id, region, amount) FROM stdin;
1	1	4	insert	1	north	1.0
1	2	5	insert	2	north	2.00
2	4	8	update	1	north	1.50
2	5	9	delete	2	north	2.00
\.


--
-- Data for Name: product; Type: TABLE DATA; Schema: syncunit_delta; Owner: kept
--

COPY syncunit_delta.product (_run_id, _unit_id, _change_id, _op, id, name, picture, hits) FROM stdin;
1	1	1	insert	1	Car	car.txt	0
1	2	2	insert	2	Boat	\N	0
1	3	3	insert	3	Bike	\N	0
2	4	7	update	1	Car	car.txt	0
2	5	6	delete	2	Boat	\N	0
3	6	11	update	3	Bicycle	\N	0
3	7	12	insert	4	Drone	drone.txt	0
\.


--
-- Data for Name: rate; Type: TABLE DATA; Schema: syncunit_delta; Owner: kept
--

COPY syncunit_delta.rate (_run_id, _unit_id, _change_id, _op, code, value) FROM stdin;
4	10	14	insert	EUR	1
4	11	15	insert	NOK	11
6	12	16	update	NOK	11
\.


--
-- Data for Name: rule; Type: TABLE DATA; Schema: syncunit_delta; Owner: kept
--

COPY syncunit_delta.rule (_run_id, _unit_id, _change_id, _op, id, text) FROM stdin;
\.


--
-- Data for Name: tariff; Type: TABLE DATA; Schema: syncunit_delta; Owner: kept
--

COPY syncunit_delta.tariff (_run_id, _unit_id, _change_id, _op, code, value) FROM stdin;
\.


--
-- Data for Name: totals; Type: TABLE DATA; Schema: syncunit_delta; Owner: kept
--

COPY syncunit_delta.totals (_run_id, _unit_id, _change_id, _op, region, sum) FROM stdin;
3	9	13	insert	north	1.50
\.


--
-- Data for Name: apply; Type: TABLE DATA; Schema: witness; Owner: kept
--

COPY witness.apply (apply_id) FROM stdin;
2
\.


--
-- Data for Name: file; Type: TABLE DATA; Schema: witness; Owner: postgres
--

COPY witness.file (path, content) FROM stdin;
here/.syncunit/2fbef8c1952e19fd/kept.c9cbc8166703d7b011d9552b2b5188a5	\\x6669727374
here/car.txt	\\x746865207365636f6e64
there/car.txt	\\x746865207365636f6e64
there/drone.txt	\\x64726f6e65
\.


--
-- Data for Name: page; Type: TABLE DATA; Schema: witness; Owner: kept
--

COPY witness.page (unit_id, run_id) FROM stdin;
15	9
\.


--
-- Data for Name: rows_before; Type: TABLE DATA; Schema: witness; Owner: kept
--

COPY witness.rows_before (t) FROM stdin;
(1,Car,car.txt,0)
(2,Boat,,0)
(3,Bike,,0)
(1,north,1.0)
(2,north,2.00)
(2,cascaded)
\.


--
-- Data for Name: saved; Type: TABLE DATA; Schema: witness; Owner: kept
--

COPY witness.saved (config, release, bundle) FROM stdin;
{"version": 1, "entities": [{"entity": "customer", "tables": [{"table_name": "public.customer"}], "settings": {"lc_time": "C", "lc_numeric": "C", "default_text_search_config": "pg_catalog.english"}}, {"scope": {"dealer": 17}, "entity": "dealer", "tables": [{"local_id": "id", "mappings": {"colour": {"dictionary": "colours", "expression": "paint"}}, "table_name": "public.car", "translated": ["twin"], "source_table": "stock"}], "settings": {"lc_time": "C", "lc_numeric": "C", "default_text_search_config": "pg_catalog.english"}, "source_schema": "design"}, {"label": "title", "entity": "page", "tables": [{"fill": {"path": "('/'::text || id)"}, "stamps": ["version"], "local_id": "id", "table_name": "public.page", "translated": ["body"]}], "settings": {"lc_time": "C", "lc_numeric": "C", "default_text_search_config": "pg_catalog.english"}, "approvals": 1, "source_schema": "design"}, {"label": "name", "entity": "product", "ignore": ["hits"], "tables": [{"files": {"picture": "block"}, "filter": "(id < 100)", "table_name": "public.product"}, {"table_name": "public.price"}], "settings": {"lc_time": "C", "lc_numeric": "C", "default_text_search_config": "pg_catalog.english"}, "file_mappings": [{"root": "/srv/kept/here", "prefix": "", "source_root": "/srv/kept/there", "source_prefix": ""}], "source_schema": "design"}, {"entity": "rate", "tables": [{"table_name": "public.rate"}], "settings": {"lc_time": "C", "lc_numeric": "C", "default_text_search_config": "pg_catalog.english"}, "source_schema": "design"}, {"entity": "rule", "tables": [{"table_name": "public.rule"}], "settings": {"lc_time": "C", "lc_numeric": "C", "default_text_search_config": "pg_catalog.english"}}, {"entity": "tariff", "source": "self", "tables": [{"table_name": "public.tariff"}], "settings": {"lc_time": "C", "lc_numeric": "C", "default_text_search_config": "pg_catalog.english"}, "source_schema": "design"}, {"entity": "totals", "tables": [{"key": ["region"], "query": "SELECT region, sum(amount) FROM \\"design\\".\\"price\\" GROUP BY 1", "sequences": false, "table_name": "public.totals", "search_path": ["public"]}], "settings": {"lc_time": "C", "lc_numeric": "C", "default_text_search_config": "pg_catalog.english"}}], "references": [{"path": "$.link", "to_table": "public.page", "from_table": "public.page", "to_columns": ["id"], "from_columns": ["body"]}, {"to_table": "public.product", "from_table": "public.review", "to_columns": ["id"], "from_columns": ["product_id"]}], "dictionaries": {"colours": {"Navy": "Blue"}}}	\\x53594e43554e49540001000000e20000016c28b52ffd606c00c50600124e281d70b5d501e66ae9ca26452416497e54216a3b4aff9ffb0df39c5755e104dda74f9f7edf20ac1698e2046c6ff04032f69b58de4202c70f7855e92a6fb1746ca5c74289ade3b9d267e1b0961ddcd26d36b6043d9ec2bc252f0530bc83d31d3b15b4c7275dc833dc1c299924b710c42ed32276abc79f2604e686d21b4b71f34dc792747caed76e7e580a7397caca9b47c27c5f3b3e20398218a92fe6e950ae6c5f0215203042e8983d6c78193813c2aa42fc39180b9f5a6ccf01d11c4e54323472745706b79558910408b36e98ce48ff540406fbc5ed0edc1120985bd179bf5c9b63723d6525	\\x53594e43554e495400010000017e000002f628b52ffd60f601a50b0066143d2130895807402575c9d693fda6c5c5968b70e799d6c09c341453872f1e2b6828a8e03300330032004b7991646741e85e002439200c48e1a028481270486e8ac54bf944e5bc86a0239d0ca78391e1f581e3e43f4e47c9ed2b2ac8515b2f9b6240771ae794acc52f1c7dded6e84b9eef5141d192fc7e6920dfc0e7ad0ef6f5e865d68040146579b479a3794380ef09ca59f37d3ee6758d9c2c1937cc4bf2e38fb73adec129e9726ab1b6a0909395bbb3da424def23748d822d3205258f84ec2904b556a632d5f57d60df1398099f5b5d932d9c36e5f03abef1f91e0d7b8e36b8d68a9a48141044564cf9066b98659905fa9f7de3053520304285d42a0fd087a613d40622351ab796effd9385b1e000adac430b3cebafcb5dba29a7cf022a9ae81659b2e91750b314d8fd504f1eb80d1cd01564277d5ca48947002d80764d24b633b008a700326258239411689701b20ce7e10e23cd8d906e2cc303b59070c044fb43e140f502b85d43894f91123a004e943cb48ba906cc78e329d9e60f4da1210311
\.


--
-- Data for Name: unit; Type: TABLE DATA; Schema: witness; Owner: kept
--

COPY witness.unit (unit_id, run_id) FROM stdin;
6	3
7	3
8	3
9	3
\.


--
-- Name: car_id_seq; Type: SEQUENCE SET; Schema: public; Owner: kept
--

SELECT pg_catalog.setval('public.car_id_seq', 1, true);


--
-- Name: customer_id_seq; Type: SEQUENCE SET; Schema: public; Owner: kept
--

SELECT pg_catalog.setval('public.customer_id_seq', 1000000000001, true);


--
-- Name: page_id_seq; Type: SEQUENCE SET; Schema: public; Owner: kept
--

SELECT pg_catalog.setval('public.page_id_seq', 4, true);


--
-- Name: apply_id; Type: SEQUENCE SET; Schema: syncunit; Owner: postgres
--

SELECT pg_catalog.setval('syncunit.apply_id', 5, true);


--
-- Name: base_id; Type: SEQUENCE SET; Schema: syncunit; Owner: postgres
--

SELECT pg_catalog.setval('syncunit.base_id', 5, true);


--
-- Name: change_id; Type: SEQUENCE SET; Schema: syncunit; Owner: postgres
--

SELECT pg_catalog.setval('syncunit.change_id', 22, true);


--
-- Name: conflict_id; Type: SEQUENCE SET; Schema: syncunit; Owner: postgres
--

SELECT pg_catalog.setval('syncunit.conflict_id', 1, false);


--
-- Name: event_id; Type: SEQUENCE SET; Schema: syncunit; Owner: postgres
--

SELECT pg_catalog.setval('syncunit.event_id', 1, false);


--
-- Name: link_id; Type: SEQUENCE SET; Schema: syncunit; Owner: postgres
--

SELECT pg_catalog.setval('syncunit.link_id', 2, true);


--
-- Name: outgoing_turn; Type: SEQUENCE SET; Schema: syncunit; Owner: postgres
--

SELECT pg_catalog.setval('syncunit.outgoing_turn', 1, true);


--
-- Name: run_id; Type: SEQUENCE SET; Schema: syncunit; Owner: postgres
--

SELECT pg_catalog.setval('syncunit.run_id', 10, true);


--
-- Name: table_id; Type: SEQUENCE SET; Schema: syncunit; Owner: postgres
--

SELECT pg_catalog.setval('syncunit.table_id', 9, true);


--
-- Name: unit_id; Type: SEQUENCE SET; Schema: syncunit; Owner: postgres
--

SELECT pg_catalog.setval('syncunit.unit_id', 18, true);


--
-- Name: price price_pkey; Type: CONSTRAINT; Schema: design; Owner: kept
--

ALTER TABLE ONLY design.price
    ADD CONSTRAINT price_pkey PRIMARY KEY (id, region);


--
-- Name: product product_pkey; Type: CONSTRAINT; Schema: design; Owner: kept
--

ALTER TABLE ONLY design.product
    ADD CONSTRAINT product_pkey PRIMARY KEY (id);


--
-- Name: rate rate_pkey; Type: CONSTRAINT; Schema: design; Owner: kept
--

ALTER TABLE ONLY design.rate
    ADD CONSTRAINT rate_pkey PRIMARY KEY (code);


--
-- Name: stock stock_pkey; Type: CONSTRAINT; Schema: design; Owner: kept
--

ALTER TABLE ONLY design.stock
    ADD CONSTRAINT stock_pkey PRIMARY KEY (id);


--
-- Name: tariff tariff_pkey; Type: CONSTRAINT; Schema: design; Owner: kept
--

ALTER TABLE ONLY design.tariff
    ADD CONSTRAINT tariff_pkey PRIMARY KEY (code);


--
-- Name: car car_dealer_no_key; Type: CONSTRAINT; Schema: public; Owner: kept
--

ALTER TABLE ONLY public.car
    ADD CONSTRAINT car_dealer_no_key UNIQUE (dealer, no);


--
-- Name: car car_pkey; Type: CONSTRAINT; Schema: public; Owner: kept
--

ALTER TABLE ONLY public.car
    ADD CONSTRAINT car_pkey PRIMARY KEY (id);


--
-- Name: customer customer_pkey; Type: CONSTRAINT; Schema: public; Owner: kept
--

ALTER TABLE ONLY public.customer
    ADD CONSTRAINT customer_pkey PRIMARY KEY (id);


--
-- Name: page page_pkey; Type: CONSTRAINT; Schema: public; Owner: kept
--

ALTER TABLE ONLY public.page
    ADD CONSTRAINT page_pkey PRIMARY KEY (id);


--
-- Name: price price_pkey; Type: CONSTRAINT; Schema: public; Owner: kept
--

ALTER TABLE ONLY public.price
    ADD CONSTRAINT price_pkey PRIMARY KEY (id, region);


--
-- Name: product product_pkey; Type: CONSTRAINT; Schema: public; Owner: kept
--

ALTER TABLE ONLY public.product
    ADD CONSTRAINT product_pkey PRIMARY KEY (id);


--
-- Name: rate rate_pkey; Type: CONSTRAINT; Schema: public; Owner: kept
--

ALTER TABLE ONLY public.rate
    ADD CONSTRAINT rate_pkey PRIMARY KEY (code);


--
-- Name: rule rule_pkey; Type: CONSTRAINT; Schema: public; Owner: kept
--

ALTER TABLE ONLY public.rule
    ADD CONSTRAINT rule_pkey PRIMARY KEY (id);


--
-- Name: tariff tariff_pkey; Type: CONSTRAINT; Schema: public; Owner: kept
--

ALTER TABLE ONLY public.tariff
    ADD CONSTRAINT tariff_pkey PRIMARY KEY (code);


--
-- Name: totals totals_pkey; Type: CONSTRAINT; Schema: public; Owner: kept
--

ALTER TABLE ONLY public.totals
    ADD CONSTRAINT totals_pkey PRIMARY KEY (region);


--
-- Name: reader reader_pkey; Type: CONSTRAINT; Schema: syncunit_capture; Owner: kept
--

ALTER TABLE ONLY syncunit_capture.reader
    ADD CONSTRAINT reader_pkey PRIMARY KEY (name, tap);


--
-- Name: car__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_before; Owner: kept
--

CREATE INDEX car__run_id__unit_id_idx ON syncunit_before.car USING btree (_run_id, _unit_id);


--
-- Name: customer__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_before; Owner: kept
--

CREATE INDEX customer__run_id__unit_id_idx ON syncunit_before.customer USING btree (_run_id, _unit_id);


--
-- Name: page__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_before; Owner: kept
--

CREATE INDEX page__run_id__unit_id_idx ON syncunit_before.page USING btree (_run_id, _unit_id);


--
-- Name: price__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_before; Owner: kept
--

CREATE INDEX price__run_id__unit_id_idx ON syncunit_before.price USING btree (_run_id, _unit_id);


--
-- Name: product__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_before; Owner: kept
--

CREATE INDEX product__run_id__unit_id_idx ON syncunit_before.product USING btree (_run_id, _unit_id);


--
-- Name: rate__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_before; Owner: kept
--

CREATE INDEX rate__run_id__unit_id_idx ON syncunit_before.rate USING btree (_run_id, _unit_id);


--
-- Name: rule__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_before; Owner: kept
--

CREATE INDEX rule__run_id__unit_id_idx ON syncunit_before.rule USING btree (_run_id, _unit_id);


--
-- Name: tariff__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_before; Owner: kept
--

CREATE INDEX tariff__run_id__unit_id_idx ON syncunit_before.tariff USING btree (_run_id, _unit_id);


--
-- Name: totals__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_before; Owner: kept
--

CREATE INDEX totals__run_id__unit_id_idx ON syncunit_before.totals USING btree (_run_id, _unit_id);


--
-- Name: log_index; Type: INDEX; Schema: syncunit_capture; Owner: kept
--

CREATE INDEX log_index ON syncunit_capture.log USING btree (tap, txid);


--
-- Name: car__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_delta; Owner: kept
--

CREATE INDEX car__run_id__unit_id_idx ON syncunit_delta.car USING btree (_run_id, _unit_id);


--
-- Name: customer__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_delta; Owner: kept
--

CREATE INDEX customer__run_id__unit_id_idx ON syncunit_delta.customer USING btree (_run_id, _unit_id);


--
-- Name: page__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_delta; Owner: kept
--

CREATE INDEX page__run_id__unit_id_idx ON syncunit_delta.page USING btree (_run_id, _unit_id);


--
-- Name: price__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_delta; Owner: kept
--

CREATE INDEX price__run_id__unit_id_idx ON syncunit_delta.price USING btree (_run_id, _unit_id);


--
-- Name: product__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_delta; Owner: kept
--

CREATE INDEX product__run_id__unit_id_idx ON syncunit_delta.product USING btree (_run_id, _unit_id);


--
-- Name: rate__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_delta; Owner: kept
--

CREATE INDEX rate__run_id__unit_id_idx ON syncunit_delta.rate USING btree (_run_id, _unit_id);


--
-- Name: rule__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_delta; Owner: kept
--

CREATE INDEX rule__run_id__unit_id_idx ON syncunit_delta.rule USING btree (_run_id, _unit_id);


--
-- Name: tariff__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_delta; Owner: kept
--

CREATE INDEX tariff__run_id__unit_id_idx ON syncunit_delta.tariff USING btree (_run_id, _unit_id);


--
-- Name: totals__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_delta; Owner: kept
--

CREATE INDEX totals__run_id__unit_id_idx ON syncunit_delta.totals USING btree (_run_id, _unit_id);


--
-- Name: tariff syncunit_1013165201964309; Type: TRIGGER; Schema: design; Owner: kept
--

CREATE TRIGGER syncunit_1013165201964309 AFTER INSERT OR DELETE OR UPDATE ON design.tariff FOR EACH ROW WHEN (('syncunit_capture.log'::regclass IS NOT NULL)) EXECUTE FUNCTION syncunit_capture.syncunit_1013165201964309();

ALTER TABLE design.tariff ENABLE ALWAYS TRIGGER syncunit_1013165201964309;


--
-- Name: tariff syncunit_1013165201964309_truncate; Type: TRIGGER; Schema: design; Owner: kept
--

CREATE TRIGGER syncunit_1013165201964309_truncate AFTER TRUNCATE ON design.tariff FOR EACH STATEMENT WHEN (('syncunit_capture.log'::regclass IS NOT NULL)) EXECUTE FUNCTION syncunit_capture.syncunit_1013165201964309();

ALTER TABLE design.tariff ENABLE ALWAYS TRIGGER syncunit_1013165201964309_truncate;


--
-- Name: rate syncunit_752634066932506; Type: TRIGGER; Schema: design; Owner: kept
--

CREATE TRIGGER syncunit_752634066932506 AFTER INSERT OR DELETE OR UPDATE ON design.rate FOR EACH ROW WHEN (('syncunit.log'::regclass IS NOT NULL)) EXECUTE FUNCTION syncunit_tap.syncunit_752634066932506();
ALTER TRIGGER syncunit_752634066932506 ON design.rate DEPENDS ON EXTENSION syncunit;

ALTER TABLE design.rate ENABLE ALWAYS TRIGGER syncunit_752634066932506;


--
-- Name: rate syncunit_752634066932506_truncate; Type: TRIGGER; Schema: design; Owner: kept
--

CREATE TRIGGER syncunit_752634066932506_truncate AFTER TRUNCATE ON design.rate FOR EACH STATEMENT WHEN (('syncunit.log'::regclass IS NOT NULL)) EXECUTE FUNCTION syncunit_tap.syncunit_752634066932506();
ALTER TRIGGER syncunit_752634066932506_truncate ON design.rate DEPENDS ON EXTENSION syncunit;

ALTER TABLE design.rate ENABLE ALWAYS TRIGGER syncunit_752634066932506_truncate;


--
-- Name: tariff syncunit_294204688054624; Type: TRIGGER; Schema: public; Owner: kept
--

CREATE TRIGGER syncunit_294204688054624 AFTER INSERT OR DELETE OR UPDATE ON public.tariff FOR EACH ROW WHEN (('syncunit.log'::regclass IS NOT NULL)) EXECUTE FUNCTION syncunit_tap.syncunit_294204688054624();
ALTER TRIGGER syncunit_294204688054624 ON public.tariff DEPENDS ON EXTENSION syncunit;

ALTER TABLE public.tariff ENABLE ALWAYS TRIGGER syncunit_294204688054624;


--
-- Name: tariff syncunit_294204688054624_truncate; Type: TRIGGER; Schema: public; Owner: kept
--

CREATE TRIGGER syncunit_294204688054624_truncate AFTER TRUNCATE ON public.tariff FOR EACH STATEMENT WHEN (('syncunit.log'::regclass IS NOT NULL)) EXECUTE FUNCTION syncunit_tap.syncunit_294204688054624();
ALTER TRIGGER syncunit_294204688054624_truncate ON public.tariff DEPENDS ON EXTENSION syncunit;

ALTER TABLE public.tariff ENABLE ALWAYS TRIGGER syncunit_294204688054624_truncate;


--
-- Name: customer syncunit_679892246588269; Type: TRIGGER; Schema: public; Owner: kept
--

CREATE TRIGGER syncunit_679892246588269 AFTER INSERT OR DELETE OR UPDATE ON public.customer FOR EACH ROW WHEN (('syncunit.log'::regclass IS NOT NULL)) EXECUTE FUNCTION syncunit_tap.syncunit_679892246588269();
ALTER TRIGGER syncunit_679892246588269 ON public.customer DEPENDS ON EXTENSION syncunit;

ALTER TABLE public.customer ENABLE ALWAYS TRIGGER syncunit_679892246588269;


--
-- Name: customer syncunit_679892246588269_truncate; Type: TRIGGER; Schema: public; Owner: kept
--

CREATE TRIGGER syncunit_679892246588269_truncate AFTER TRUNCATE ON public.customer FOR EACH STATEMENT WHEN (('syncunit.log'::regclass IS NOT NULL)) EXECUTE FUNCTION syncunit_tap.syncunit_679892246588269();
ALTER TRIGGER syncunit_679892246588269_truncate ON public.customer DEPENDS ON EXTENSION syncunit;

ALTER TABLE public.customer ENABLE ALWAYS TRIGGER syncunit_679892246588269_truncate;


--
-- Name: rate syncunit_977824160992025; Type: TRIGGER; Schema: public; Owner: kept
--

CREATE TRIGGER syncunit_977824160992025 AFTER INSERT OR DELETE OR UPDATE ON public.rate FOR EACH ROW WHEN (('syncunit.log'::regclass IS NOT NULL)) EXECUTE FUNCTION syncunit_tap.syncunit_977824160992025();
ALTER TRIGGER syncunit_977824160992025 ON public.rate DEPENDS ON EXTENSION syncunit;

ALTER TABLE public.rate ENABLE ALWAYS TRIGGER syncunit_977824160992025;


--
-- Name: rate syncunit_977824160992025_truncate; Type: TRIGGER; Schema: public; Owner: kept
--

CREATE TRIGGER syncunit_977824160992025_truncate AFTER TRUNCATE ON public.rate FOR EACH STATEMENT WHEN (('syncunit.log'::regclass IS NOT NULL)) EXECUTE FUNCTION syncunit_tap.syncunit_977824160992025();
ALTER TRIGGER syncunit_977824160992025_truncate ON public.rate DEPENDS ON EXTENSION syncunit;

ALTER TABLE public.rate ENABLE ALWAYS TRIGGER syncunit_977824160992025_truncate;


--
-- Name: customer syncunit_keys; Type: TRIGGER; Schema: public; Owner: kept
--

CREATE TRIGGER syncunit_keys BEFORE INSERT ON public.customer FOR EACH STATEMENT EXECUTE FUNCTION syncunit.guard_keys();
ALTER TRIGGER syncunit_keys ON public.customer DEPENDS ON EXTENSION syncunit;


--
-- Name: log note_delete; Type: TRIGGER; Schema: syncunit_capture; Owner: kept
--

CREATE TRIGGER note_delete AFTER DELETE ON syncunit_capture.log REFERENCING OLD TABLE AS gone FOR EACH STATEMENT EXECUTE FUNCTION syncunit_capture.note_loss();

ALTER TABLE syncunit_capture.log ENABLE ALWAYS TRIGGER note_delete;


--
-- Name: log note_truncate; Type: TRIGGER; Schema: syncunit_capture; Owner: kept
--

CREATE TRIGGER note_truncate AFTER TRUNCATE ON syncunit_capture.log FOR EACH STATEMENT EXECUTE FUNCTION syncunit_capture.note_loss();

ALTER TABLE syncunit_capture.log ENABLE ALWAYS TRIGGER note_truncate;


--
-- Name: log note_update; Type: TRIGGER; Schema: syncunit_capture; Owner: kept
--

CREATE TRIGGER note_update AFTER UPDATE ON syncunit_capture.log REFERENCING OLD TABLE AS gone FOR EACH STATEMENT EXECUTE FUNCTION syncunit_capture.note_loss();

ALTER TABLE syncunit_capture.log ENABLE ALWAYS TRIGGER note_update;


--
-- Name: car car_twin_fkey; Type: FK CONSTRAINT; Schema: public; Owner: kept
--

ALTER TABLE ONLY public.car
    ADD CONSTRAINT car_twin_fkey FOREIGN KEY (twin) REFERENCES public.car(id);


--
-- Name: price price_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: kept
--

ALTER TABLE ONLY public.price
    ADD CONSTRAINT price_id_fkey FOREIGN KEY (id) REFERENCES public.product(id);


--
-- Name: sale sale_product_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: kept
--

ALTER TABLE ONLY public.sale
    ADD CONSTRAINT sale_product_id_fkey FOREIGN KEY (product_id) REFERENCES public.product(id);


--
-- Name: visit visit_page_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: kept
--

ALTER TABLE ONLY public.visit
    ADD CONSTRAINT visit_page_id_fkey FOREIGN KEY (page_id) REFERENCES public.page(id);


--
-- Name: car; Type: ROW SECURITY; Schema: syncunit_before; Owner: kept
--

ALTER TABLE syncunit_before.car ENABLE ROW LEVEL SECURITY;

--
-- Name: customer; Type: ROW SECURITY; Schema: syncunit_before; Owner: kept
--

ALTER TABLE syncunit_before.customer ENABLE ROW LEVEL SECURITY;

--
-- Name: page; Type: ROW SECURITY; Schema: syncunit_before; Owner: kept
--

ALTER TABLE syncunit_before.page ENABLE ROW LEVEL SECURITY;

--
-- Name: price; Type: ROW SECURITY; Schema: syncunit_before; Owner: kept
--

ALTER TABLE syncunit_before.price ENABLE ROW LEVEL SECURITY;

--
-- Name: product; Type: ROW SECURITY; Schema: syncunit_before; Owner: kept
--

ALTER TABLE syncunit_before.product ENABLE ROW LEVEL SECURITY;

--
-- Name: rate; Type: ROW SECURITY; Schema: syncunit_before; Owner: kept
--

ALTER TABLE syncunit_before.rate ENABLE ROW LEVEL SECURITY;

--
-- Name: car readers; Type: POLICY; Schema: syncunit_before; Owner: kept
--

CREATE POLICY readers ON syncunit_before.car FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 3))));


--
-- Name: customer readers; Type: POLICY; Schema: syncunit_before; Owner: kept
--

CREATE POLICY readers ON syncunit_before.customer FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 9))));


--
-- Name: page readers; Type: POLICY; Schema: syncunit_before; Owner: kept
--

CREATE POLICY readers ON syncunit_before.page FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 7))));


--
-- Name: price readers; Type: POLICY; Schema: syncunit_before; Owner: kept
--

CREATE POLICY readers ON syncunit_before.price FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 2))));


--
-- Name: product readers; Type: POLICY; Schema: syncunit_before; Owner: kept
--

CREATE POLICY readers ON syncunit_before.product FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 1))));


--
-- Name: rate readers; Type: POLICY; Schema: syncunit_before; Owner: kept
--

CREATE POLICY readers ON syncunit_before.rate FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 5))));


--
-- Name: rule readers; Type: POLICY; Schema: syncunit_before; Owner: kept
--

CREATE POLICY readers ON syncunit_before.rule FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 8))));


--
-- Name: tariff readers; Type: POLICY; Schema: syncunit_before; Owner: kept
--

CREATE POLICY readers ON syncunit_before.tariff FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 6))));


--
-- Name: totals readers; Type: POLICY; Schema: syncunit_before; Owner: kept
--

CREATE POLICY readers ON syncunit_before.totals FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 4))));


--
-- Name: rule; Type: ROW SECURITY; Schema: syncunit_before; Owner: kept
--

ALTER TABLE syncunit_before.rule ENABLE ROW LEVEL SECURITY;

--
-- Name: tariff; Type: ROW SECURITY; Schema: syncunit_before; Owner: kept
--

ALTER TABLE syncunit_before.tariff ENABLE ROW LEVEL SECURITY;

--
-- Name: totals; Type: ROW SECURITY; Schema: syncunit_before; Owner: kept
--

ALTER TABLE syncunit_before.totals ENABLE ROW LEVEL SECURITY;

--
-- Name: car; Type: ROW SECURITY; Schema: syncunit_delta; Owner: kept
--

ALTER TABLE syncunit_delta.car ENABLE ROW LEVEL SECURITY;

--
-- Name: customer; Type: ROW SECURITY; Schema: syncunit_delta; Owner: kept
--

ALTER TABLE syncunit_delta.customer ENABLE ROW LEVEL SECURITY;

--
-- Name: page; Type: ROW SECURITY; Schema: syncunit_delta; Owner: kept
--

ALTER TABLE syncunit_delta.page ENABLE ROW LEVEL SECURITY;

--
-- Name: price; Type: ROW SECURITY; Schema: syncunit_delta; Owner: kept
--

ALTER TABLE syncunit_delta.price ENABLE ROW LEVEL SECURITY;

--
-- Name: product; Type: ROW SECURITY; Schema: syncunit_delta; Owner: kept
--

ALTER TABLE syncunit_delta.product ENABLE ROW LEVEL SECURITY;

--
-- Name: rate; Type: ROW SECURITY; Schema: syncunit_delta; Owner: kept
--

ALTER TABLE syncunit_delta.rate ENABLE ROW LEVEL SECURITY;

--
-- Name: car readers; Type: POLICY; Schema: syncunit_delta; Owner: kept
--

CREATE POLICY readers ON syncunit_delta.car FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 3))));


--
-- Name: customer readers; Type: POLICY; Schema: syncunit_delta; Owner: kept
--

CREATE POLICY readers ON syncunit_delta.customer FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 9))));


--
-- Name: page readers; Type: POLICY; Schema: syncunit_delta; Owner: kept
--

CREATE POLICY readers ON syncunit_delta.page FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 7))));


--
-- Name: price readers; Type: POLICY; Schema: syncunit_delta; Owner: kept
--

CREATE POLICY readers ON syncunit_delta.price FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 2))));


--
-- Name: product readers; Type: POLICY; Schema: syncunit_delta; Owner: kept
--

CREATE POLICY readers ON syncunit_delta.product FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 1))));


--
-- Name: rate readers; Type: POLICY; Schema: syncunit_delta; Owner: kept
--

CREATE POLICY readers ON syncunit_delta.rate FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 5))));


--
-- Name: rule readers; Type: POLICY; Schema: syncunit_delta; Owner: kept
--

CREATE POLICY readers ON syncunit_delta.rule FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 8))));


--
-- Name: tariff readers; Type: POLICY; Schema: syncunit_delta; Owner: kept
--

CREATE POLICY readers ON syncunit_delta.tariff FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 6))));


--
-- Name: totals readers; Type: POLICY; Schema: syncunit_delta; Owner: kept
--

CREATE POLICY readers ON syncunit_delta.totals FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 4))));


--
-- Name: rule; Type: ROW SECURITY; Schema: syncunit_delta; Owner: kept
--

ALTER TABLE syncunit_delta.rule ENABLE ROW LEVEL SECURITY;

--
-- Name: tariff; Type: ROW SECURITY; Schema: syncunit_delta; Owner: kept
--

ALTER TABLE syncunit_delta.tariff ENABLE ROW LEVEL SECURITY;

--
-- Name: totals; Type: ROW SECURITY; Schema: syncunit_delta; Owner: kept
--

ALTER TABLE syncunit_delta.totals ENABLE ROW LEVEL SECURITY;

--
-- Name: SCHEMA syncunit; Type: ACL; Schema: -; Owner: postgres
--

GRANT USAGE ON SCHEMA syncunit TO kept;


--
-- Name: SCHEMA syncunit_before; Type: ACL; Schema: -; Owner: postgres
--

GRANT USAGE ON SCHEMA syncunit_before TO kept;


--
-- Name: SCHEMA syncunit_delta; Type: ACL; Schema: -; Owner: postgres
--

GRANT USAGE ON SCHEMA syncunit_delta TO kept;


--
-- Name: FUNCTION syncunit_add_entity(entity text, source text, main_table regclass, children regclass[], source_schema text, source_table text, label text, ignore text[], scope jsonb, owns_rows boolean); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_add_entity(entity text, source text, main_table regclass, children regclass[], source_schema text, source_table text, label text, ignore text[], scope jsonb, owns_rows boolean) TO kept;


--
-- Name: FUNCTION syncunit_add_node(node text, parent text, server text, login regrole); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_add_node(node text, parent text, server text, login regrole) TO kept;


--
-- Name: FUNCTION syncunit_add_reference(from_table regclass, from_columns text[], to_table regclass, to_columns text[], condition text, path text, pattern text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_add_reference(from_table regclass, from_columns text[], to_table regclass, to_columns text[], condition text, path text, pattern text) TO kept;


--
-- Name: FUNCTION syncunit_add_reference(regclass, text[], regclass, VARIADIC text[]); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_add_reference(regclass, text[], regclass, VARIADIC text[]) TO kept;


--
-- Name: FUNCTION syncunit_add_schema(schema text, source text, source_schema text, tables regclass[], exclude regclass[], ignore text[]); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_add_schema(schema text, source text, source_schema text, tables regclass[], exclude regclass[], ignore text[]) TO kept;


--
-- Name: FUNCTION syncunit_add_view(entity text, query text, source text, key text[], append boolean); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_add_view(entity text, query text, source text, key text[], append boolean) TO kept;


--
-- Name: FUNCTION syncunit_apply(units bigint[], pull text, on_blocked text, on_stale text, except_changes bigint[]); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_apply(units bigint[], pull text, on_blocked text, on_stale text, except_changes bigint[]) TO kept;


--
-- Name: FUNCTION syncunit_apply(units bigint[], comment character, pull text, on_blocked text, on_stale text, except_changes bigint[]); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_apply(units bigint[], comment character, pull text, on_blocked text, on_stale text, except_changes bigint[]) TO kept;


--
-- Name: FUNCTION syncunit_approve(units bigint[], comment text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_approve(units bigint[], comment text) TO kept;


--
-- Name: FUNCTION syncunit_bulk_step(entity text, max_deletes bigint, keep_undo boolean, commit_every bigint, state jsonb); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_bulk_step(entity text, max_deletes bigint, keep_undo boolean, commit_every bigint, state jsonb) TO kept;


--
-- Name: FUNCTION syncunit_capture(entity text, via text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_capture(entity text, via text) TO kept;


--
-- Name: FUNCTION syncunit_capture_script(entity text, via text, stop boolean); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_capture_script(entity text, via text, stop boolean) TO kept;


--
-- Name: FUNCTION syncunit_check(entity text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_check(entity text) TO kept;


--
-- Name: FUNCTION syncunit_compare(entity text, keys jsonb, method text, source text, source_schema text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_compare(entity text, keys jsonb, method text, source text, source_schema text) TO kept;


--
-- Name: FUNCTION syncunit_diff(units bigint[], pull text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_diff(units bigint[], pull text) TO kept;


--
-- Name: PROCEDURE syncunit_exchange(IN node text, IN direction text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON PROCEDURE public.syncunit_exchange(IN node text, IN direction text) TO kept;


--
-- Name: FUNCTION syncunit_export(node text, max_bytes integer); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_export(node text, max_bytes integer) TO kept;


--
-- Name: FUNCTION syncunit_export_config(entity text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_export_config(entity text) TO kept;


--
-- Name: FUNCTION syncunit_export_units(units bigint[]); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_export_units(units bigint[]) TO kept;


--
-- Name: FUNCTION syncunit_folder_compare(bundle bytea, entity text, keys jsonb, method text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_folder_compare(bundle bytea, entity text, keys jsonb, method text) TO kept;


--
-- Name: FUNCTION syncunit_folder_set_base(bundle bytea, entity text, side text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_folder_set_base(bundle bytea, entity text, side text) TO kept;


--
-- Name: FUNCTION syncunit_folder_sync(bundle bytea, entity text, max_deletes bigint, keep_undo boolean); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_folder_sync(bundle bytea, entity text, max_deletes bigint, keep_undo boolean) TO kept;


--
-- Name: FUNCTION syncunit_folder_tables(entity text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_folder_tables(entity text) TO kept;


--
-- Name: FUNCTION syncunit_folder_verify(bundle bytea, entity text, method text, max_keys integer, recheck interval); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_folder_verify(bundle bytea, entity text, method text, max_keys integer, recheck interval) TO kept;


--
-- Name: FUNCTION syncunit_graph(units bigint[], format text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_graph(units bigint[], format text) TO kept;


--
-- Name: FUNCTION syncunit_import(bundle bytea); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_import(bundle bytea) TO kept;


--
-- Name: FUNCTION syncunit_import_config(config jsonb); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_import_config(config jsonb) TO kept;


--
-- Name: FUNCTION syncunit_import_config(config text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_import_config(config text) TO kept;


--
-- Name: FUNCTION syncunit_import_units(bundle bytea); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_import_units(bundle bytea) TO kept;


--
-- Name: FUNCTION syncunit_last_run(entity text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_last_run(entity text) TO kept;


--
-- Name: FUNCTION syncunit_link_files(entity text, table_name regclass, column_name text, on_collision text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_link_files(entity text, table_name regclass, column_name text, on_collision text) TO kept;


--
-- Name: FUNCTION syncunit_map_column(entity text, table_name regclass, column_name text, expression text, dictionary text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_map_column(entity text, table_name regclass, column_name text, expression text, dictionary text) TO kept;


--
-- Name: FUNCTION syncunit_map_files(entity text, source_prefix text, prefix text, source_root text, root text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_map_files(entity text, source_prefix text, prefix text, source_root text, root text) TO kept;


--
-- Name: FUNCTION syncunit_map_value(dictionary text, source_value text, value text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_map_value(dictionary text, source_value text, value text) TO kept;


--
-- Name: FUNCTION syncunit_pin(run_id bigint, pinned boolean); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_pin(run_id bigint, pinned boolean) TO kept;


--
-- Name: FUNCTION syncunit_plan(units bigint[], pull text, on_blocked text, except_changes bigint[]); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_plan(units bigint[], pull text, on_blocked text, except_changes bigint[]) TO kept;


--
-- Name: FUNCTION syncunit_purge(keep_runs integer, keep_applied interval); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_purge(keep_runs integer, keep_applied interval) TO kept;


--
-- Name: FUNCTION syncunit_remove_entity(entity text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_remove_entity(entity text) TO kept;


--
-- Name: FUNCTION syncunit_remove_node(node text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_remove_node(node text) TO kept;


--
-- Name: FUNCTION syncunit_remove_reference(from_table regclass, from_columns text[], to_table regclass, to_columns text[]); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_remove_reference(from_table regclass, from_columns text[], to_table regclass, to_columns text[]) TO kept;


--
-- Name: FUNCTION syncunit_remove_route(entity text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_remove_route(entity text) TO kept;


--
-- Name: PROCEDURE syncunit_repair(IN node text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON PROCEDURE public.syncunit_repair(IN node text) TO kept;


--
-- Name: FUNCTION syncunit_report(run_id bigint, units bigint[]); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_report(run_id bigint, units bigint[]) TO kept;


--
-- Name: FUNCTION syncunit_resolve(conflict_id bigint, keep text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_resolve(conflict_id bigint, keep text) TO kept;


--
-- Name: FUNCTION syncunit_route(entity text, direction text, node_column text, on_conflict text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_route(entity text, direction text, node_column text, on_conflict text) TO kept;


--
-- Name: FUNCTION syncunit_route(entity text, direction text, max_deletes bigint, node_column text, on_conflict text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_route(entity text, direction text, max_deletes bigint, node_column text, on_conflict text) TO kept;


--
-- Name: FUNCTION syncunit_screen(run_id bigint, question text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_screen(run_id bigint, question text) TO kept;


--
-- Name: FUNCTION syncunit_script(units bigint[], pull text, on_blocked text, except_changes bigint[], reverse boolean); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_script(units bigint[], pull text, on_blocked text, except_changes bigint[], reverse boolean) TO kept;


--
-- Name: FUNCTION syncunit_set_base(entity text, side text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_set_base(entity text, side text) TO kept;


--
-- Name: FUNCTION syncunit_set_entity(entity text, source text, source_schema text, children regclass[], label text, warnings text, local_edits text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_set_entity(entity text, source text, source_schema text, children regclass[], label text, warnings text, local_edits text) TO kept;


--
-- Name: FUNCTION syncunit_set_entity(entity character varying, source text, source_schema text, children regclass[], label text, warnings text, local_edits text, after_apply text, approvals integer); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_set_entity(entity character varying, source text, source_schema text, children regclass[], label text, warnings text, local_edits text, after_apply text, approvals integer) TO kept;


--
-- Name: FUNCTION syncunit_set_node(node text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_set_node(node text) TO kept;


--
-- Name: FUNCTION syncunit_set_table(entity text, table_name regclass, key text[], ignore text[], insert_only text[], filter text, deletes boolean, sequences boolean, version_column text, source_table text, source_filter text, local_id text, inserts boolean, target text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_set_table(entity text, table_name regclass, key text[], ignore text[], insert_only text[], filter text, deletes boolean, sequences boolean, version_column text, source_table text, source_filter text, local_id text, inserts boolean, target text) TO kept;


--
-- Name: FUNCTION syncunit_set_table(entity character varying, table_name regclass, key text[], ignore text[], insert_only text[], filter text, deletes boolean, sequences boolean, version_column text, source_table text, source_filter text, local_id text, inserts boolean, target text, stamps text[], fill jsonb); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_set_table(entity character varying, table_name regclass, key text[], ignore text[], insert_only text[], filter text, deletes boolean, sequences boolean, version_column text, source_table text, source_filter text, local_id text, inserts boolean, target text, stamps text[], fill jsonb) TO kept;


--
-- Name: FUNCTION syncunit_settle(units bigint[], keep text, columns text[], changes bigint[]); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_settle(units bigint[], keep text, columns text[], changes bigint[]) TO kept;


--
-- Name: FUNCTION syncunit_stop_capture(entity text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_stop_capture(entity text) TO kept;


--
-- Name: FUNCTION syncunit_suggest(schema text, source text, source_schema text, tables regclass[]); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_suggest(schema text, source text, source_schema text, tables regclass[]) TO kept;


--
-- Name: FUNCTION syncunit_sync(entity text, max_deletes bigint, keep_undo boolean); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_sync(entity text, max_deletes bigint, keep_undo boolean) TO kept;


--
-- Name: PROCEDURE syncunit_sync_job(IN entity text, IN max_deletes bigint, IN keep_undo boolean); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON PROCEDURE public.syncunit_sync_job(IN entity text, IN max_deletes bigint, IN keep_undo boolean) TO kept;


--
-- Name: PROCEDURE syncunit_sync_job(IN entity character varying, IN max_deletes bigint, IN keep_undo boolean, IN bulk boolean, IN commit_every bigint, IN pause interval); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON PROCEDURE public.syncunit_sync_job(IN entity character varying, IN max_deletes bigint, IN keep_undo boolean, IN bulk boolean, IN commit_every bigint, IN pause interval) TO kept;


--
-- Name: FUNCTION syncunit_undo(apply_id bigint, on_blocked text, on_stale text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_undo(apply_id bigint, on_blocked text, on_stale text) TO kept;


--
-- Name: FUNCTION syncunit_unlink_files(entity text, table_name regclass, column_name text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_unlink_files(entity text, table_name regclass, column_name text) TO kept;


--
-- Name: FUNCTION syncunit_unmap_files(entity text, source_prefix text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_unmap_files(entity text, source_prefix text) TO kept;


--
-- Name: FUNCTION syncunit_verify(entity text, method text, source text, source_schema text, max_keys integer, recheck interval); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_verify(entity text, method text, source text, source_schema text, max_keys integer, recheck interval) TO kept;


--
-- Name: FUNCTION answer(bundle bytea, max_bytes integer); Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT ALL ON FUNCTION syncunit.answer(bundle bytea, max_bytes integer) TO kept;


--
-- Name: FUNCTION batches(entity text); Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT ALL ON FUNCTION syncunit.batches(entity text) TO kept;


--
-- Name: FUNCTION calls(); Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT ALL ON FUNCTION syncunit.calls() TO kept;


--
-- Name: FUNCTION can_select(table_name regclass); Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT ALL ON FUNCTION syncunit.can_select(table_name regclass) TO kept;


--
-- Name: FUNCTION count_row(); Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT ALL ON FUNCTION syncunit.count_row() TO kept;


--
-- Name: FUNCTION exchange_round(node text, direction text, is_first boolean); Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT ALL ON FUNCTION syncunit.exchange_round(node text, direction text, is_first boolean) TO kept;


--
-- Name: FUNCTION file_chunk(root text, path text, start bigint); Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT ALL ON FUNCTION syncunit.file_chunk(root text, path text, start bigint) TO kept;


--
-- Name: FUNCTION file_stats(root text, paths text[], with_hashes boolean); Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT ALL ON FUNCTION syncunit.file_stats(root text, paths text[], with_hashes boolean) TO kept;


--
-- Name: FUNCTION is_member(role regrole); Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT ALL ON FUNCTION syncunit.is_member(role regrole) TO kept;


--
-- Name: FUNCTION keep_sketch(sketch bytea, size integer); Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT ALL ON FUNCTION syncunit.keep_sketch(sketch bytea, size integer) TO kept;


--
-- Name: FUNCTION kept_sketch(size integer); Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT ALL ON FUNCTION syncunit.kept_sketch(size integer) TO kept;


--
-- Name: FUNCTION large_object(number oid); Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT ALL ON FUNCTION syncunit.large_object(number oid) TO kept;


--
-- Name: FUNCTION move_base(entity text, table_name text, origin text, layout text, moves text); Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT ALL ON FUNCTION syncunit.move_base(entity text, table_name text, origin text, layout text, moves text) TO kept;


--
-- Name: FUNCTION require_dictionaries(dictionaries text[]); Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT ALL ON FUNCTION syncunit.require_dictionaries(dictionaries text[]) TO kept;


--
-- Name: FUNCTION row_hash(seed bigint, VARIADIC "any"); Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT ALL ON FUNCTION syncunit.row_hash(seed bigint, VARIADIC "any") TO kept;


--
-- Name: FUNCTION stamp(); Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT ALL ON FUNCTION syncunit.stamp() TO kept;


--
-- Name: FUNCTION start_repair(node text); Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT ALL ON FUNCTION syncunit.start_repair(node text) TO kept;


--
-- Name: FUNCTION sync_batch(entities text[], max_deletes bigint, keep_undo boolean); Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT ALL ON FUNCTION syncunit.sync_batch(entities text[], max_deletes bigint, keep_undo boolean) TO kept;


--
-- Name: FUNCTION acknowledge(reader_name text, has bigint, wants bigint, old_token bigint, new_token bigint); Type: ACL; Schema: syncunit_capture; Owner: kept
--

REVOKE ALL ON FUNCTION syncunit_capture.acknowledge(reader_name text, has bigint, wants bigint, old_token bigint, new_token bigint) FROM PUBLIC;


--
-- Name: FUNCTION sketch(bigint, integer, integer, integer, "any"); Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT ALL ON FUNCTION syncunit.sketch(bigint, integer, integer, integer, "any") TO kept;


--
-- Name: FOREIGN SERVER self; Type: ACL; Schema: -; Owner: postgres
--

GRANT ALL ON FOREIGN SERVER self TO kept;


--
-- Name: TABLE apply; Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT SELECT ON TABLE syncunit.apply TO kept;


--
-- Name: TABLE run_table; Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT SELECT ON TABLE syncunit.run_table TO kept;


--
-- Name: TABLE unit; Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT SELECT ON TABLE syncunit.unit TO kept;


--
-- Name: TABLE approval; Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT SELECT ON TABLE syncunit.approval TO kept;


--
-- Name: TABLE entity_table; Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT SELECT ON TABLE syncunit.entity_table TO kept;


--
-- Name: TABLE base_version; Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT SELECT ON TABLE syncunit.base_version TO kept;


--
-- Name: TABLE change; Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT SELECT ON TABLE syncunit.change TO kept;


--
-- Name: TABLE conflict; Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT SELECT ON TABLE syncunit.conflict TO kept;


--
-- Name: TABLE dependency; Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT SELECT ON TABLE syncunit.dependency TO kept;


--
-- Name: TABLE dictionary; Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE syncunit.dictionary TO kept;


--
-- Name: TABLE entity; Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT SELECT ON TABLE syncunit.entity TO kept;


--
-- Name: TABLE run; Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT SELECT ON TABLE syncunit.run TO kept;


--
-- Name: TABLE entity_status; Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT SELECT ON TABLE syncunit.entity_status TO kept;


--
-- Name: TABLE file; Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT SELECT ON TABLE syncunit.file TO kept;


--
-- Name: TABLE node; Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT SELECT ON TABLE syncunit.node TO kept;


--
-- Name: TABLE route; Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT SELECT ON TABLE syncunit.route TO kept;


--
-- Name: TABLE neighbour; Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT SELECT ON TABLE syncunit.neighbour TO kept;


--
-- Name: TABLE progress; Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT SELECT ON TABLE syncunit.progress TO kept;


--
-- Name: TABLE reference; Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT SELECT ON TABLE syncunit.reference TO kept;


--
-- Name: TABLE waiting_here; Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT SELECT ON TABLE syncunit.waiting_here TO kept;


--
-- Name: TABLE car; Type: ACL; Schema: syncunit_before; Owner: kept
--

REVOKE ALL ON TABLE syncunit_before.car FROM kept;
GRANT SELECT,DELETE ON TABLE syncunit_before.car TO kept;


--
-- Name: TABLE customer; Type: ACL; Schema: syncunit_before; Owner: kept
--

REVOKE ALL ON TABLE syncunit_before.customer FROM kept;
GRANT SELECT,DELETE ON TABLE syncunit_before.customer TO kept;


--
-- Name: TABLE page; Type: ACL; Schema: syncunit_before; Owner: kept
--

REVOKE ALL ON TABLE syncunit_before.page FROM kept;
GRANT SELECT,DELETE ON TABLE syncunit_before.page TO kept;


--
-- Name: TABLE price; Type: ACL; Schema: syncunit_before; Owner: kept
--

REVOKE ALL ON TABLE syncunit_before.price FROM kept;
GRANT SELECT,DELETE ON TABLE syncunit_before.price TO kept;


--
-- Name: TABLE product; Type: ACL; Schema: syncunit_before; Owner: kept
--

REVOKE ALL ON TABLE syncunit_before.product FROM kept;
GRANT SELECT,DELETE ON TABLE syncunit_before.product TO kept;


--
-- Name: TABLE rate; Type: ACL; Schema: syncunit_before; Owner: kept
--

REVOKE ALL ON TABLE syncunit_before.rate FROM kept;
GRANT SELECT,DELETE ON TABLE syncunit_before.rate TO kept;


--
-- Name: TABLE rule; Type: ACL; Schema: syncunit_before; Owner: kept
--

REVOKE ALL ON TABLE syncunit_before.rule FROM kept;
GRANT SELECT,DELETE ON TABLE syncunit_before.rule TO kept;


--
-- Name: TABLE tariff; Type: ACL; Schema: syncunit_before; Owner: kept
--

REVOKE ALL ON TABLE syncunit_before.tariff FROM kept;
GRANT SELECT,DELETE ON TABLE syncunit_before.tariff TO kept;


--
-- Name: TABLE totals; Type: ACL; Schema: syncunit_before; Owner: kept
--

REVOKE ALL ON TABLE syncunit_before.totals FROM kept;
GRANT SELECT,DELETE ON TABLE syncunit_before.totals TO kept;


--
-- Name: TABLE car; Type: ACL; Schema: syncunit_delta; Owner: kept
--

REVOKE ALL ON TABLE syncunit_delta.car FROM kept;
GRANT SELECT,DELETE ON TABLE syncunit_delta.car TO kept;


--
-- Name: TABLE customer; Type: ACL; Schema: syncunit_delta; Owner: kept
--

REVOKE ALL ON TABLE syncunit_delta.customer FROM kept;
GRANT SELECT,DELETE ON TABLE syncunit_delta.customer TO kept;


--
-- Name: TABLE page; Type: ACL; Schema: syncunit_delta; Owner: kept
--

REVOKE ALL ON TABLE syncunit_delta.page FROM kept;
GRANT SELECT,DELETE ON TABLE syncunit_delta.page TO kept;


--
-- Name: TABLE price; Type: ACL; Schema: syncunit_delta; Owner: kept
--

REVOKE ALL ON TABLE syncunit_delta.price FROM kept;
GRANT SELECT,DELETE ON TABLE syncunit_delta.price TO kept;


--
-- Name: TABLE product; Type: ACL; Schema: syncunit_delta; Owner: kept
--

REVOKE ALL ON TABLE syncunit_delta.product FROM kept;
GRANT SELECT,DELETE ON TABLE syncunit_delta.product TO kept;


--
-- Name: TABLE rate; Type: ACL; Schema: syncunit_delta; Owner: kept
--

REVOKE ALL ON TABLE syncunit_delta.rate FROM kept;
GRANT SELECT,DELETE ON TABLE syncunit_delta.rate TO kept;


--
-- Name: TABLE rule; Type: ACL; Schema: syncunit_delta; Owner: kept
--

REVOKE ALL ON TABLE syncunit_delta.rule FROM kept;
GRANT SELECT,DELETE ON TABLE syncunit_delta.rule TO kept;


--
-- Name: TABLE tariff; Type: ACL; Schema: syncunit_delta; Owner: kept
--

REVOKE ALL ON TABLE syncunit_delta.tariff FROM kept;
GRANT SELECT,DELETE ON TABLE syncunit_delta.tariff TO kept;


--
-- Name: TABLE totals; Type: ACL; Schema: syncunit_delta; Owner: kept
--

REVOKE ALL ON TABLE syncunit_delta.totals FROM kept;
GRANT SELECT,DELETE ON TABLE syncunit_delta.totals TO kept;


--
-- Name: DEFAULT PRIVILEGES FOR TABLES; Type: DEFAULT ACL; Schema: syncunit_before; Owner: postgres
--

ALTER DEFAULT PRIVILEGES FOR ROLE postgres IN SCHEMA syncunit_before GRANT SELECT ON TABLES  TO kept;


--
-- Name: DEFAULT PRIVILEGES FOR TABLES; Type: DEFAULT ACL; Schema: syncunit_delta; Owner: postgres
--

ALTER DEFAULT PRIVILEGES FOR ROLE postgres IN SCHEMA syncunit_delta GRANT SELECT ON TABLES  TO kept;


--
-- PostgreSQL database dump complete
--


