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
-- Name: syncunit_643705653489500(); Type: FUNCTION; Schema: syncunit_capture; Owner: kept
--

CREATE FUNCTION syncunit_capture.syncunit_643705653489500() RETURNS trigger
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
        INSERT INTO syncunit_capture.log (tap, op) VALUES (643705653489500, 'truncate');
        RETURN NULL;
    END IF;
    BEGIN
        old_key := ARRAY[(CASE WHEN num_nulls(OLD."code") = 0 THEN concat(OLD."code") END COLLATE "default")]::text[];
        new_key := ARRAY[(CASE WHEN num_nulls(NEW."code") = 0 THEN concat(NEW."code") END COLLATE "default")]::text[];
    EXCEPTION WHEN OTHERS THEN NULL;
    END;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO syncunit_capture.log (tap, op, key, old, by)
        VALUES (643705653489500, coalesce(applying, CASE WHEN TG_OP = 'UPDATE' AND old_key = new_key THEN 'update' ELSE 'delete' END),
                old_key, kept, editor);
    END IF;
    IF TG_OP = 'INSERT' OR TG_OP = 'UPDATE' AND old_key <> new_key THEN
        INSERT INTO syncunit_capture.log (tap, op, key, by) VALUES (643705653489500, coalesce(applying, 'insert'), new_key, editor);
    END IF;
    RETURN NULL;
END
$$;


ALTER FUNCTION syncunit_capture.syncunit_643705653489500() OWNER TO kept;

--
-- Name: syncunit_214491451590104(); Type: FUNCTION; Schema: syncunit_tap; Owner: postgres
--

CREATE FUNCTION syncunit_tap.syncunit_214491451590104() RETURNS trigger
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
        INSERT INTO syncunit.log (tap, op) VALUES (214491451590104, 'truncate');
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
            kept := jsonb_object(ARRAY['value']::text[], ARRAY[(CASE WHEN num_nulls(OLD."value") = 0 THEN concat(OLD."value") END COLLATE "default")]::text[]);
        ELSIF applying = 'apply' AND TG_OP = 'UPDATE' AND record_image_eq(ROW(OLD."code", OLD."value"), ROW(NEW."code", NEW."value")) THEN
            applying := 'effect';  -- It is that of an entity with other columns.
        END IF;
    EXCEPTION WHEN OTHERS THEN NULL;
    END;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO syncunit.log (tap, op, key, old, by)
        VALUES (214491451590104, coalesce(applying, CASE WHEN TG_OP = 'UPDATE' AND old_key = new_key THEN 'update' ELSE 'delete' END),
                old_key, kept, editor);
    END IF;
    IF TG_OP = 'INSERT' OR TG_OP = 'UPDATE' AND old_key <> new_key THEN
        INSERT INTO syncunit.log (tap, op, key, by) VALUES (214491451590104, coalesce(applying, 'insert'), new_key, editor);
    END IF;
    RETURN NULL;
END
$$;
ALTER FUNCTION syncunit_tap.syncunit_214491451590104() DEPENDS ON EXTENSION syncunit;


ALTER FUNCTION syncunit_tap.syncunit_214491451590104() OWNER TO postgres;

--
-- Name: syncunit_229056984856000(); Type: FUNCTION; Schema: syncunit_tap; Owner: postgres
--

CREATE FUNCTION syncunit_tap.syncunit_229056984856000() RETURNS trigger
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
        INSERT INTO syncunit.log (tap, op) VALUES (229056984856000, 'truncate');
        RETURN NULL;
    END IF;
    BEGIN
        old_key := ARRAY[(CASE WHEN num_nulls(OLD."id") = 0 THEN concat(OLD."id") END COLLATE "default")]::text[];
        new_key := ARRAY[(CASE WHEN num_nulls(NEW."id") = 0 THEN concat(NEW."id") END COLLATE "default")]::text[];
    EXCEPTION WHEN OTHERS THEN NULL;
    END;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO syncunit.log (tap, op, key, old, by)
        VALUES (229056984856000, coalesce(applying, CASE WHEN TG_OP = 'UPDATE' AND old_key = new_key THEN 'update' ELSE 'delete' END),
                old_key, kept, editor);
    END IF;
    IF TG_OP = 'INSERT' OR TG_OP = 'UPDATE' AND old_key <> new_key THEN
        INSERT INTO syncunit.log (tap, op, key, by) VALUES (229056984856000, coalesce(applying, 'insert'), new_key, editor);
    END IF;
    RETURN NULL;
END
$$;
ALTER FUNCTION syncunit_tap.syncunit_229056984856000() DEPENDS ON EXTENSION syncunit;


ALTER FUNCTION syncunit_tap.syncunit_229056984856000() OWNER TO postgres;

--
-- Name: syncunit_368400894430848(); Type: FUNCTION; Schema: syncunit_tap; Owner: postgres
--

CREATE FUNCTION syncunit_tap.syncunit_368400894430848() RETURNS trigger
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
        INSERT INTO syncunit.log (tap, op) VALUES (368400894430848, 'truncate');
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
            kept := jsonb_object(ARRAY['value']::text[], ARRAY[(CASE WHEN num_nulls(OLD."value") = 0 THEN concat(OLD."value") END COLLATE "default")]::text[]);
        ELSIF applying = 'apply' AND TG_OP = 'UPDATE' AND record_image_eq(ROW(OLD."code", OLD."value"), ROW(NEW."code", NEW."value")) THEN
            applying := 'effect';  -- It is that of an entity with other columns.
        END IF;
    EXCEPTION WHEN OTHERS THEN NULL;
    END;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO syncunit.log (tap, op, key, old, by)
        VALUES (368400894430848, coalesce(applying, CASE WHEN TG_OP = 'UPDATE' AND old_key = new_key THEN 'update' ELSE 'delete' END),
                old_key, kept, editor);
    END IF;
    IF TG_OP = 'INSERT' OR TG_OP = 'UPDATE' AND old_key <> new_key THEN
        INSERT INTO syncunit.log (tap, op, key, by) VALUES (368400894430848, coalesce(applying, 'insert'), new_key, editor);
    END IF;
    RETURN NULL;
END
$$;
ALTER FUNCTION syncunit_tap.syncunit_368400894430848() DEPENDS ON EXTENSION syncunit;


ALTER FUNCTION syncunit_tap.syncunit_368400894430848() OWNER TO postgres;

--
-- Name: syncunit_493569823139507(); Type: FUNCTION; Schema: syncunit_tap; Owner: postgres
--

CREATE FUNCTION syncunit_tap.syncunit_493569823139507() RETURNS trigger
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
        INSERT INTO syncunit.log (tap, op) VALUES (493569823139507, 'truncate');
        RETURN NULL;
    END IF;
    BEGIN
        old_key := ARRAY[(CASE WHEN num_nulls(OLD."code") = 0 THEN concat(OLD."code") END COLLATE "default")]::text[];
        new_key := ARRAY[(CASE WHEN num_nulls(NEW."code") = 0 THEN concat(NEW."code") END COLLATE "default")]::text[];
    EXCEPTION WHEN OTHERS THEN NULL;
    END;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO syncunit.log (tap, op, key, old, by)
        VALUES (493569823139507, coalesce(applying, CASE WHEN TG_OP = 'UPDATE' AND old_key = new_key THEN 'update' ELSE 'delete' END),
                old_key, kept, editor);
    END IF;
    IF TG_OP = 'INSERT' OR TG_OP = 'UPDATE' AND old_key <> new_key THEN
        INSERT INTO syncunit.log (tap, op, key, by) VALUES (493569823139507, coalesce(applying, 'insert'), new_key, editor);
    END IF;
    RETURN NULL;
END
$$;
ALTER FUNCTION syncunit_tap.syncunit_493569823139507() DEPENDS ON EXTENSION syncunit;


ALTER FUNCTION syncunit_tap.syncunit_493569823139507() OWNER TO postgres;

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
-- Name: car; Type: TABLE; Schema: syncunit_before; Owner: postgres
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


ALTER TABLE syncunit_before.car OWNER TO postgres;

--
-- Name: TABLE car; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON TABLE syncunit_before.car IS 'The rows that runs would update, as they were here';


--
-- Name: COLUMN car._run_id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.car._run_id IS 'The run that found the change';


--
-- Name: COLUMN car._unit_id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.car._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN car._change_id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.car._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN car._op; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.car._op IS 'insert, update or delete';


--
-- Name: COLUMN car.id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.car.id IS 'The value before the update';


--
-- Name: COLUMN car.dealer; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.car.dealer IS 'The value before the update';


--
-- Name: COLUMN car.no; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.car.no IS 'The value before the update';


--
-- Name: COLUMN car.colour; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.car.colour IS 'The value before the update';


--
-- Name: COLUMN car.twin; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.car.twin IS 'The value before the update';


--
-- Name: customer; Type: TABLE; Schema: syncunit_before; Owner: postgres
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


ALTER TABLE syncunit_before.customer OWNER TO postgres;

--
-- Name: TABLE customer; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON TABLE syncunit_before.customer IS 'The rows that runs would update, as they were here';


--
-- Name: COLUMN customer._run_id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.customer._run_id IS 'The run that found the change';


--
-- Name: COLUMN customer._unit_id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.customer._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN customer._change_id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.customer._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN customer._op; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.customer._op IS 'insert, update or delete';


--
-- Name: COLUMN customer.id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.customer.id IS 'The value before the update';


--
-- Name: COLUMN customer.name; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.customer.name IS 'The value before the update';


--
-- Name: price; Type: TABLE; Schema: syncunit_before; Owner: postgres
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


ALTER TABLE syncunit_before.price OWNER TO postgres;

--
-- Name: TABLE price; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON TABLE syncunit_before.price IS 'The rows that runs would update, as they were here';


--
-- Name: COLUMN price._run_id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.price._run_id IS 'The run that found the change';


--
-- Name: COLUMN price._unit_id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.price._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN price._change_id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.price._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN price._op; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.price._op IS 'insert, update or delete';


--
-- Name: COLUMN price.id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.price.id IS 'The value before the update';


--
-- Name: COLUMN price.region; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.price.region IS 'The value before the update';


--
-- Name: COLUMN price.amount; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.price.amount IS 'The value before the update';


--
-- Name: product; Type: TABLE; Schema: syncunit_before; Owner: postgres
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


ALTER TABLE syncunit_before.product OWNER TO postgres;

--
-- Name: TABLE product; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON TABLE syncunit_before.product IS 'The rows that runs would update, as they were here';


--
-- Name: COLUMN product._run_id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.product._run_id IS 'The run that found the change';


--
-- Name: COLUMN product._unit_id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.product._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN product._change_id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.product._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN product._op; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.product._op IS 'insert, update or delete';


--
-- Name: COLUMN product.id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.product.id IS 'The value before the update';


--
-- Name: COLUMN product.name; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.product.name IS 'The value before the update';


--
-- Name: COLUMN product.picture; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.product.picture IS 'The value before the update';


--
-- Name: COLUMN product.hits; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.product.hits IS 'The value before the update';


--
-- Name: rate; Type: TABLE; Schema: syncunit_before; Owner: postgres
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


ALTER TABLE syncunit_before.rate OWNER TO postgres;

--
-- Name: TABLE rate; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON TABLE syncunit_before.rate IS 'The rows that runs would update, as they were here';


--
-- Name: COLUMN rate._run_id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.rate._run_id IS 'The run that found the change';


--
-- Name: COLUMN rate._unit_id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.rate._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN rate._change_id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.rate._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN rate._op; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.rate._op IS 'insert, update or delete';


--
-- Name: COLUMN rate.code; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.rate.code IS 'The value before the update';


--
-- Name: COLUMN rate.value; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.rate.value IS 'The value before the update';


--
-- Name: rule; Type: TABLE; Schema: syncunit_before; Owner: postgres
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


ALTER TABLE syncunit_before.rule OWNER TO postgres;

--
-- Name: TABLE rule; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON TABLE syncunit_before.rule IS 'The rows that runs would update, as they were here';


--
-- Name: COLUMN rule._run_id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.rule._run_id IS 'The run that found the change';


--
-- Name: COLUMN rule._unit_id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.rule._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN rule._change_id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.rule._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN rule._op; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.rule._op IS 'insert, update or delete';


--
-- Name: COLUMN rule.id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.rule.id IS 'The value before the update';


--
-- Name: COLUMN rule.text; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.rule.text IS 'The value before the update';


--
-- Name: tariff; Type: TABLE; Schema: syncunit_before; Owner: postgres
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


ALTER TABLE syncunit_before.tariff OWNER TO postgres;

--
-- Name: TABLE tariff; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON TABLE syncunit_before.tariff IS 'The rows that runs would update, as they were here';


--
-- Name: COLUMN tariff._run_id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.tariff._run_id IS 'The run that found the change';


--
-- Name: COLUMN tariff._unit_id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.tariff._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN tariff._change_id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.tariff._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN tariff._op; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.tariff._op IS 'insert, update or delete';


--
-- Name: COLUMN tariff.code; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.tariff.code IS 'The value before the update';


--
-- Name: COLUMN tariff.value; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.tariff.value IS 'The value before the update';


--
-- Name: totals; Type: TABLE; Schema: syncunit_before; Owner: postgres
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


ALTER TABLE syncunit_before.totals OWNER TO postgres;

--
-- Name: TABLE totals; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON TABLE syncunit_before.totals IS 'The rows that runs would update, as they were here';


--
-- Name: COLUMN totals._run_id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.totals._run_id IS 'The run that found the change';


--
-- Name: COLUMN totals._unit_id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.totals._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN totals._change_id; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.totals._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN totals._op; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.totals._op IS 'insert, update or delete';


--
-- Name: COLUMN totals.region; Type: COMMENT; Schema: syncunit_before; Owner: postgres
--

COMMENT ON COLUMN syncunit_before.totals.region IS 'The value before the update';


--
-- Name: COLUMN totals.sum; Type: COMMENT; Schema: syncunit_before; Owner: postgres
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
-- Name: car; Type: TABLE; Schema: syncunit_delta; Owner: postgres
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


ALTER TABLE syncunit_delta.car OWNER TO postgres;

--
-- Name: TABLE car; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON TABLE syncunit_delta.car IS 'The rows that runs would insert, update or delete';


--
-- Name: COLUMN car._run_id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.car._run_id IS 'The run that found the change';


--
-- Name: COLUMN car._unit_id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.car._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN car._change_id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.car._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN car._op; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.car._op IS 'insert, update or delete';


--
-- Name: COLUMN car.id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.car.id IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN car.dealer; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.car.dealer IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN car.no; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.car.no IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN car.colour; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.car.colour IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN car.twin; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.car.twin IS 'The new value, or the old one of a delete';


--
-- Name: customer; Type: TABLE; Schema: syncunit_delta; Owner: postgres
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


ALTER TABLE syncunit_delta.customer OWNER TO postgres;

--
-- Name: TABLE customer; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON TABLE syncunit_delta.customer IS 'The rows that runs would insert, update or delete';


--
-- Name: COLUMN customer._run_id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.customer._run_id IS 'The run that found the change';


--
-- Name: COLUMN customer._unit_id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.customer._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN customer._change_id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.customer._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN customer._op; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.customer._op IS 'insert, update or delete';


--
-- Name: COLUMN customer.id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.customer.id IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN customer.name; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.customer.name IS 'The new value, or the old one of a delete';


--
-- Name: price; Type: TABLE; Schema: syncunit_delta; Owner: postgres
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


ALTER TABLE syncunit_delta.price OWNER TO postgres;

--
-- Name: TABLE price; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON TABLE syncunit_delta.price IS 'The rows that runs would insert, update or delete';


--
-- Name: COLUMN price._run_id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.price._run_id IS 'The run that found the change';


--
-- Name: COLUMN price._unit_id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.price._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN price._change_id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.price._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN price._op; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.price._op IS 'insert, update or delete';


--
-- Name: COLUMN price.id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.price.id IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN price.region; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.price.region IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN price.amount; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.price.amount IS 'The new value, or the old one of a delete';


--
-- Name: product; Type: TABLE; Schema: syncunit_delta; Owner: postgres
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


ALTER TABLE syncunit_delta.product OWNER TO postgres;

--
-- Name: TABLE product; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON TABLE syncunit_delta.product IS 'The rows that runs would insert, update or delete';


--
-- Name: COLUMN product._run_id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.product._run_id IS 'The run that found the change';


--
-- Name: COLUMN product._unit_id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.product._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN product._change_id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.product._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN product._op; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.product._op IS 'insert, update or delete';


--
-- Name: COLUMN product.id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.product.id IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN product.name; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.product.name IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN product.picture; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.product.picture IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN product.hits; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.product.hits IS 'The new value, or the old one of a delete';


--
-- Name: rate; Type: TABLE; Schema: syncunit_delta; Owner: postgres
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


ALTER TABLE syncunit_delta.rate OWNER TO postgres;

--
-- Name: TABLE rate; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON TABLE syncunit_delta.rate IS 'The rows that runs would insert, update or delete';


--
-- Name: COLUMN rate._run_id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.rate._run_id IS 'The run that found the change';


--
-- Name: COLUMN rate._unit_id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.rate._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN rate._change_id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.rate._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN rate._op; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.rate._op IS 'insert, update or delete';


--
-- Name: COLUMN rate.code; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.rate.code IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN rate.value; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.rate.value IS 'The new value, or the old one of a delete';


--
-- Name: rule; Type: TABLE; Schema: syncunit_delta; Owner: postgres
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


ALTER TABLE syncunit_delta.rule OWNER TO postgres;

--
-- Name: TABLE rule; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON TABLE syncunit_delta.rule IS 'The rows that runs would insert, update or delete';


--
-- Name: COLUMN rule._run_id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.rule._run_id IS 'The run that found the change';


--
-- Name: COLUMN rule._unit_id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.rule._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN rule._change_id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.rule._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN rule._op; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.rule._op IS 'insert, update or delete';


--
-- Name: COLUMN rule.id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.rule.id IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN rule.text; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.rule.text IS 'The new value, or the old one of a delete';


--
-- Name: tariff; Type: TABLE; Schema: syncunit_delta; Owner: postgres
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


ALTER TABLE syncunit_delta.tariff OWNER TO postgres;

--
-- Name: TABLE tariff; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON TABLE syncunit_delta.tariff IS 'The rows that runs would insert, update or delete';


--
-- Name: COLUMN tariff._run_id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.tariff._run_id IS 'The run that found the change';


--
-- Name: COLUMN tariff._unit_id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.tariff._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN tariff._change_id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.tariff._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN tariff._op; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.tariff._op IS 'insert, update or delete';


--
-- Name: COLUMN tariff.code; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.tariff.code IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN tariff.value; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.tariff.value IS 'The new value, or the old one of a delete';


--
-- Name: totals; Type: TABLE; Schema: syncunit_delta; Owner: postgres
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


ALTER TABLE syncunit_delta.totals OWNER TO postgres;

--
-- Name: TABLE totals; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON TABLE syncunit_delta.totals IS 'The rows that runs would insert, update or delete';


--
-- Name: COLUMN totals._run_id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.totals._run_id IS 'The run that found the change';


--
-- Name: COLUMN totals._unit_id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.totals._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN totals._change_id; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.totals._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN totals._op; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.totals._op IS 'insert, update or delete';


--
-- Name: COLUMN totals.region; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
--

COMMENT ON COLUMN syncunit_delta.totals.region IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN totals.sum; Type: COMMENT; Schema: syncunit_delta; Owner: postgres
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
-- Data for Name: applied_change; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.applied_change (run_id, unit_id, change_id, apply_id, written, rewritten, reverts) FROM stdin;
1	1	1	1	t	f	f
1	2	2	1	t	f	f
1	3	3	1	t	f	f
1	1	4	1	t	f	f
1	2	5	1	t	f	f
2	5	-1	2	t	f	f
2	5	6	2	t	f	f
2	4	7	2	t	f	f
2	4	8	2	t	f	f
2	5	9	2	t	f	f
4	10	14	3	t	f	f
4	11	15	3	t	f	f
7	13	17	4	t	f	f
\.


--
-- Data for Name: applied_file; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.applied_file (run_id, apply_id, change_id, file) FROM stdin;
2	2	7	{"old": {"hash": "c9cbc8166703d7b011d9552b2b5188a5", "mode": 384, "size": 5, "modified": 1798354259576935}, "place": {"path": "car.txt", "root": "/srv/kept/here", "origin": ["[null,\\"/srv/kept/there/car.txt\\"]", "[\\"product\\",\\"\\",\\"car.txt\\"]"], "table_id": 1, "reference": "car.txt"}, "column": "picture", "source": [null, "/srv/kept/there", "car.txt"], "wanted": {"hash": "29498254fb9ea0830a9d0713a59fe788", "mode": 384, "size": 10, "modified": 1798354259720935}}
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
\.


--
-- Data for Name: apply; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.apply (apply_id, run_id, applied_by, applied_at, units, undoes, entities, owner, on_blocked, on_stale, inserts, updates, deletes, cascaded, can_undo, reverts) FROM stdin;
1	1	kept	2026-12-27 06:50:59.709506+00	{1,2,3}	\N	{product}	kept	skip	skip	5	0	0	0	t	f
2	2	kept	2026-12-27 06:50:59.802733+00	{4,5}	\N	{product}	kept	cascade	error	0	2	2	1	t	f
3	4	kept	2026-12-27 06:51:00.332819+00	{10,11}	\N	{rate}	kept	skip	skip	2	0	0	0	t	f
4	7	kept	2026-12-27 06:51:00.543978+00	{13}	\N	{customer}	kept	partial	skip	1	0	0	0	f	f
\.


--
-- Data for Name: brought_file; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.brought_file (location, hash, file, spared) FROM stdin;
/srv/kept/here/car.txt	29498254fb9ea0830a9d0713a59fe788	{"stat": {"hash": "29498254fb9ea0830a9d0713a59fe788", "mode": 384, "size": 10, "modified": 1798354259720935}, "place": {"path": "car.txt", "root": "/srv/kept/here", "origin": ["[null,\\"/srv/kept/there/car.txt\\"]", "[\\"product\\",\\"\\",\\"car.txt\\"]"], "table_id": 1, "reference": "car.txt"}, "replaces": ["next.782.3f44974d3ca1ab94.0", {"hash": "c9cbc8166703d7b011d9552b2b5188a5", "mode": 384, "size": 5, "modified": 1798354259576935}]}	f
\.


--
-- Data for Name: conflict; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.conflict (conflict_id, entity, table_name, key, node, here, there, outcome, reason, detected_at, resolved_at, resolved_by) FROM stdin;
\.


--
-- Data for Name: dependency; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.dependency (run_id, change_id, needs_change_id, kind, constraint_name, reason, unit_id, table_name, production, local_edit) FROM stdin;
1	4	1	requires	price_id_fkey	price (1, north) references product (1) by price_id_fkey	1	public.price	f	f
1	5	2	requires	price_id_fkey	price (2, north) references product (2) by price_id_fkey	2	public.price	f	f
2	6	9	requires	price_id_fkey	price references product (2) by price_id_fkey	5	public.product	f	f
2	6	\N	blocks	sale_product_id_fkey	sale references product (2) by sale_product_id_fkey	5	public.product	t	f
6	16	\N	warns	\N	rate (NOK) was changed here by postgres as kept at 2026-12-27 06:51:00+00, and this would revert that	12	public.rate	f	t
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

COPY syncunit.entity (entity, owner, main_table, source, source_schema, label, warnings, ignore, scope, capture, local_edits, file_mappings) FROM stdin;
product	kept	public.product	\N	design	name	report	{hits}	{}	\N	\N	[{"root": "/srv/kept/here", "prefix": "", "source_root": "/srv/kept/there", "source_prefix": ""}]
dealer	kept	public.car	\N	design	\N	report	{}	{"dealer": 17}	\N	\N	[]
totals	kept	public.totals	\N	\N	\N	report	{}	{}	\N	\N	[]
rate	kept	public.rate	\N	design	\N	report	{}	{}	trigger	\N	[]
tariff	kept	public.tariff	self	design	\N	report	{}	{}	trigger	\N	[]
rule	kept	public.rule	\N	\N	\N	report	{}	{}	\N	\N	[]
customer	kept	public.customer	\N	\N	\N	report	{}	{}	\N	\N	[]
\.


--
-- Data for Name: entity_table; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.entity_table (entity, table_name, parent, link, parent_columns, key, ignore, insert_only, filter, deletes, sequences, source_table, version_column, delta_table, before_table, table_id, inserts, source_filter, local_id, mappings, owns, translated, mapped_against, target, view, files) FROM stdin;
product	public.price	public.product	{id}	{id}	{}	{hits}	{}	\N	t	t	\N	\N	syncunit_delta.price	syncunit_before.price	2	t	\N	\N	{}	{}	{}	\N	copy	\N	{}
product	public.product	\N	{}	{}	{}	{hits}	{}	(id < 100)	t	t	\N	\N	syncunit_delta.product	syncunit_before.product	1	t	\N	\N	{}	{}	{}	\N	copy	\N	{"picture": "block"}
dealer	public.car	\N	{}	{}	{}	{}	{}	\N	t	t	stock	\N	syncunit_delta.car	syncunit_before.car	3	t	\N	id	{"colour": {"dictionary": "colours", "expression": "paint"}}	{}	{twin}	[{"id": "integer", "no": "integer", "twin": "integer", "colour": "text", "dealer": "integer"}, {"id": "integer", "no": "integer", "twin": "integer", "paint": "text"}]	copy	\N	{}
totals	public.totals	\N	{}	{}	{region}	{}	{}	\N	t	f	\N	\N	syncunit_delta.totals	syncunit_before.totals	4	t	\N	\N	{}	{}	{}	[{"sum": "numeric", "region": "text"}, {"sum": "numeric", "region": "text"}]	copy	{"path": ["public"], "query": "SELECT region, sum(amount) FROM \\"design\\".\\"price\\" GROUP BY 1\\n", "append": false, "tables": [[{"name": "price", "schema": "design"}, {"amount": "numeric", "region": "text"}]], "columns": [{"ty": "text", "name": "region", "is_foreign": false}, {"ty": "numeric", "name": "sum", "is_foreign": false}], "unsteady": [], "aggregates": ["sum"]}	{}
rate	public.rate	\N	{}	{}	{}	{}	{}	\N	t	t	\N	\N	syncunit_delta.rate	syncunit_before.rate	5	t	\N	\N	{}	{}	{}	\N	copy	\N	{}
tariff	public.tariff	\N	{}	{}	{}	{}	{}	\N	t	t	\N	\N	syncunit_delta.tariff	syncunit_before.tariff	6	t	\N	\N	{}	{}	{}	\N	copy	\N	{}
rule	public.rule	\N	{}	{}	{}	{}	{}	\N	t	t	\N	\N	syncunit_delta.rule	syncunit_before.rule	7	t	\N	\N	{}	{}	{}	\N	copy	\N	{}
customer	public.customer	\N	{}	{}	{}	{}	{}	\N	t	t	\N	\N	syncunit_delta.customer	syncunit_before.customer	8	t	\N	\N	{}	{}	{}	\N	copy	\N	{}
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
syncunit_149da30a27fb5b60	kept	self	trigger	{"trigger": {"seen": {"own": null, "xip": [], "xmax": 799, "xmin": 799, "system": "7723872724866719308"}, "token": 6397478660670281133}}	\N	799
\.


--
-- Data for Name: id_meaning; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.id_meaning (run_id, apply_id, table_id, id, key) FROM stdin;
3	0	3	1	{"2": "17", "3": "1"}
\.


--
-- Data for Name: incoming; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.incoming (link_id, table_id, key, shown_key, intent, version, keepers, digests, arrived_at, is_held, conflict_id, reason) FROM stdin;
\.


--
-- Data for Name: known_table; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.known_table (table_id, known_as, known_oid, columns, last_column_id) FROM stdin;
2	"public"."price"	17270	[{"id": 1, "name": "id", "delta_name": "id"}, {"id": 2, "name": "region", "delta_name": "region"}, {"id": 3, "name": "amount", "delta_name": "amount"}]	3
1	"public"."product"	17262	[{"id": 1, "name": "id", "delta_name": "id"}, {"id": 2, "name": "name", "delta_name": "name"}, {"id": 3, "name": "picture", "delta_name": "picture"}, {"id": 4, "name": "hits", "delta_name": "hits"}]	4
3	"public"."car"	17296	[{"id": 1, "name": "id", "delta_name": "id"}, {"id": 2, "name": "dealer", "delta_name": "dealer"}, {"id": 3, "name": "no", "delta_name": "no"}, {"id": 4, "name": "colour", "delta_name": "colour"}, {"id": 5, "name": "twin", "delta_name": "twin"}]	5
4	"public"."totals"	17430	[{"id": 1, "name": "region", "delta_name": "region"}, {"id": 2, "name": "sum", "delta_name": "sum"}]	2
5	"public"."rate"	17311	[{"id": 1, "name": "code", "delta_name": "code"}, {"id": 2, "name": "value", "delta_name": "value"}]	2
6	"public"."tariff"	17318	[{"id": 1, "name": "code", "delta_name": "code"}, {"id": 2, "name": "value", "delta_name": "value"}]	2
7	"public"."rule"	17325	[{"id": 1, "name": "id", "delta_name": "id"}, {"id": 2, "name": "text", "delta_name": "text"}]	2
8	"public"."customer"	17333	[{"id": 1, "name": "id", "delta_name": "id"}, {"id": 2, "name": "name", "delta_name": "name"}]	2
\.


--
-- Data for Name: link; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.link (link_id, node, is_parent, state, sent, acknowledged, received, last_export_at, last_import_at) FROM stdin;
2	kiosk	f	{"doubt": null, "heard": 0, "marks": {"epoch": 0, "serial": 0, "received": 0, "acknowledged": 0, "unacknowledged": []}, "repair": null, "has_all": false, "is_behind": false, "nodes_seen": 0}	0	0	0	\N	\N
1	hq	t	{"doubt": null, "heard": 851669459421615, "marks": {"epoch": 0, "serial": 0, "received": 851669459421615, "acknowledged": 0, "unacknowledged": []}, "repair": null, "has_all": true, "is_behind": false, "nodes_seen": 0}	0	0	1	\N	2026-12-27 06:51:00.524573+00
\.


--
-- Data for Name: log; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.log (tap, txid, n, at, op, key, old, by) FROM stdin;
229056984856000	820	34270616	2026-12-27 06:51:00.549126+00	insert	{1000000000001}	\N	\N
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

COPY syncunit.outgoing (link_id, table_id, key, turn, intent, number, digests) FROM stdin;
2	8	{1}	1	change	\N	{0}
\.


--
-- Data for Name: pending; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.pending (entity, table_id, op, key, n, old, at, by, tap) FROM stdin;
rate	5	look	{NOK}	\N	\N	\N	\N	\N
rate	5	update	{NOK}	34164872	{"value": "11"}	2026-12-27 06:51:00.402328+00	postgres as kept	\N
\.


--
-- Data for Name: reference; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.reference (owner, from_table, from_columns, to_table, to_columns) FROM stdin;
kept	public.review	{product_id}	public.product	{id}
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

COPY syncunit.route (entity, direction, node_column, on_conflict) FROM stdin;
customer	both	\N	root
\.


--
-- Data for Name: routed_row; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.routed_row (table_id, key, digest, size, address, holders, keepers) FROM stdin;
8	{1}	4610594922028793547	39	\N	{1,2}	[]
\.


--
-- Data for Name: routed_table; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.routed_table (table_id, entity, tap, basis) FROM stdin;
8	customer	229056984856000	{"key": [{"id": 1, "name": "id", "delta_name": "id"}], "shape": [{"id": 1, "ty": "bigint", "name": "id", "number": 1, "spelling": "integer"}, {"id": 2, "ty": "text", "name": "name", "number": 2, "spelling": "text"}], "labels": [], "shares": 4124407136704110180, "columns": [{"id": 1, "name": "id", "delta_name": "id"}, {"id": 2, "name": "name", "delta_name": "name"}], "footing": {"leaves": [17333], "system": "7723872724866719308", "columns": "ba3932b4bf9ef97dc7ab5a0ac8029d4f", "storage": "a614e7699c49cff59f2e541881382668", "recorder": "830ab4e5b9435f6fde14ae9985321a17"}}
\.


--
-- Data for Name: run; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.run (run_id, entities, owner, run_by, started_at, sources, session, pinned) FROM stdin;
1	{product}	kept	kept	2026-12-27 06:50:59.658009+00	{}	30696bf989369.2e67	f
2	{product}	kept	kept	2026-12-27 06:50:59.725487+00	{}	30696bf989369.2e67	f
3	{product,dealer,totals}	kept	kept	2026-12-27 06:50:59.935558+00	{}	30696bf989369.2e67	t
4	{rate}	kept	kept	2026-12-27 06:51:00.290819+00	{}	30696bf989369.2e67	f
5	{tariff}	kept	kept	2026-12-27 06:51:00.290819+00	{self}	30696bf989369.2e67	f
6	{rate}	kept	kept	2026-12-27 06:51:00.402469+00	{}	30696bf989369.2e67	f
7	{customer}	kept	kept	2026-12-27 06:51:00.510156+00	{"node \\"hq\\""}	30696bf989369.2e67	f
\.


--
-- Data for Name: run_table; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.run_table (run_id, table_name, method, inserts, updates, deletes, bytes_received, elapsed, entity, whole, source_table, notes, table_id, columns, why, kept, filter, ignore, insert_only, is_mapped, pool) FROM stdin;
1	public.product	merge	3	0	0	87	00:00:00.002664	product	t	"design"."product"	{}	1	{"key": [1], "roles": {"1": "synced", "2": "synced", "3": "synced", "4": "kept"}}	the table is small here	0	(id < 100)	{hits}	{}	t	0
1	public.price	merge	2	0	0	76	00:00:00.000585	product	t	"design"."price"	{}	2	{"key": [1, 2], "roles": {"1": "synced", "2": "synced", "3": "synced"}}	the table is small here	0	\N	{}	{}	f	1
2	public.product	merge	0	1	1	60	00:00:00.003994	product	t	"design"."product"	{}	1	{"key": [1], "roles": {"1": "synced", "2": "synced", "3": "synced", "4": "kept"}}	the table is small here	0	(id < 100)	{hits}	{}	t	0
2	public.price	merge	0	1	1	40	00:00:00.000961	product	t	"design"."price"	{}	2	{"key": [1, 2], "roles": {"1": "synced", "2": "synced", "3": "synced"}}	the table is small here	0	\N	{}	{}	f	1
3	public.car	merge	1	0	0	47	00:00:00.000559	dealer	t	"design"."stock"	{}	3	{"key": [2, 3], "roles": {"1": "insert_only", "2": "synced", "3": "synced", "4": "synced", "5": "synced"}}	its mapping runs here	0	\N	{}	{}	t	0
3	public.product	merge	1	1	0	100	00:00:00.003719	product	t	"design"."product"	{}	1	{"key": [1], "roles": {"1": "synced", "2": "synced", "3": "synced", "4": "kept"}}	the table is small here	0	(id < 100)	{hits}	{}	t	1
3	public.price	merge	0	0	0	40	00:00:00.000784	product	t	"design"."price"	{}	2	{"key": [1, 2], "roles": {"1": "synced", "2": "synced", "3": "synced"}}	the table is small here	0	\N	{}	{}	f	2
3	public.totals	merge	1	0	0	32	00:00:00.000858	totals	t	"public"."totals"	{}	4	{"key": [1], "roles": {"1": "synced", "2": "synced"}}	the table is small here	0	\N	{}	{}	t	3
4	public.rate	merge	2	0	0	56	00:00:00.006197	rate	t	"design"."rate"	{}	5	{"key": [1], "roles": {"1": "synced", "2": "synced"}}	this is the first run under capture; the table is small here	0	\N	{}	{}	f	0
5	public.tariff	merge	0	0	0	0	00:00:00.029758	tariff	t	"design"."tariff"	{}	6	{"key": [1], "roles": {"1": "synced", "2": "synced"}}	this is the first run under capture; the table is small here	0	\N	{}	{}	f	0
6	public.rate	log	0	1	0	56	00:00:00.007611	rate	t	"design"."rate"	{"rows of table rate with no captured write are taken to be equal"}	5	{"key": [1], "roles": {"1": "synced", "2": "synced"}}	its changes are captured	0	\N	{}	{}	f	0
7	public.customer	merge	1	0	0	26	00:00:00.000441	customer	f	"public"."customer"	{}	8	{"key": [1], "roles": {"1": "synced", "2": "synced"}}	asked for	0	\N	{}	{}	f	0
\.


--
-- Data for Name: stored_change; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.stored_change (change_id, run_id, unit_id, table_name, op, key, status, reason, nth, pool) FROM stdin;
1	1	1	public.product	insert	{"id": 1}	ready	\N	\N	0
2	1	2	public.product	insert	{"id": 2}	ready	\N	\N	0
3	1	3	public.product	insert	{"id": 3}	ready	\N	\N	0
4	1	1	public.price	insert	{"id": 1, "region": "north"}	ready	\N	\N	1
5	1	2	public.price	insert	{"id": 2, "region": "north"}	ready	\N	\N	1
7	2	4	public.product	update	{"id": 1}	ready	\N	\N	0
6	2	5	public.product	delete	{"id": 2}	blocked	sale references product (2) by sale_product_id_fkey	\N	0
8	2	4	public.price	update	{"id": 1, "region": "north"}	ready	\N	\N	1
9	2	5	public.price	delete	{"id": 2, "region": "north"}	ready	\N	\N	1
10	3	8	public.car	insert	{"no": 1, "dealer": 17}	ready	\N	\N	0
11	3	6	public.product	update	{"id": 3}	ready	\N	\N	1
12	3	7	public.product	insert	{"id": 4}	ready	\N	\N	1
13	3	9	public.totals	insert	{"region": "north"}	ready	\N	\N	3
14	4	10	public.rate	insert	{"code": "EUR"}	ready	\N	\N	0
15	4	11	public.rate	insert	{"code": "NOK"}	ready	\N	\N	0
16	6	12	public.rate	update	{"code": "NOK"}	warning	rate (NOK) was changed here by postgres as kept at 2026-12-27 06:51:00+00, and this would revert that	\N	0
17	7	13	public.customer	insert	{"id": 1}	ready	\N	\N	0
\.


--
-- Data for Name: stored_file; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.stored_file (run_id, unit_id, change_id, file) FROM stdin;
1	1	1	{"old": null, "place": {"path": "car.txt", "root": "/srv/kept/here", "origin": ["[null,\\"/srv/kept/there/car.txt\\"]", "[\\"product\\",\\"\\",\\"car.txt\\"]"], "table_id": 1, "reference": "car.txt"}, "column": "picture", "source": [null, "/srv/kept/there", "car.txt"], "wanted": {"hash": "c9cbc8166703d7b011d9552b2b5188a5", "mode": 384, "size": 5, "modified": 1798354259576935}}
2	4	7	{"old": {"hash": "c9cbc8166703d7b011d9552b2b5188a5", "mode": 384, "size": 5, "modified": 1798354259576935}, "place": {"path": "car.txt", "root": "/srv/kept/here", "origin": ["[null,\\"/srv/kept/there/car.txt\\"]", "[\\"product\\",\\"\\",\\"car.txt\\"]"], "table_id": 1, "reference": "car.txt"}, "column": "picture", "source": [null, "/srv/kept/there", "car.txt"], "wanted": {"hash": "29498254fb9ea0830a9d0713a59fe788", "mode": 384, "size": 10, "modified": 1798354259720935}}
3	7	12	{"old": null, "place": {"path": "drone.txt", "root": "/srv/kept/here", "origin": ["[null,\\"/srv/kept/there/drone.txt\\"]", "[\\"product\\",\\"\\",\\"drone.txt\\"]"], "table_id": 1, "reference": "drone.txt"}, "column": "picture", "source": [null, "/srv/kept/there", "drone.txt"], "wanted": {"hash": "50858697797ba3d4afd580387304dca5", "mode": 384, "size": 5, "modified": 1798354259808935}}
\.


--
-- Data for Name: stored_unit; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.stored_unit (unit_id, run_id, entity, key, label, change, inserts, updates, deletes, requires, status, reason) FROM stdin;
1	1	product	{"id": 1}	Car	insert	2	0	0	{}	ready	\N
2	1	product	{"id": 2}	Boat	insert	2	0	0	{}	ready	\N
3	1	product	{"id": 3}	Bike	insert	1	0	0	{}	ready	\N
4	2	product	{"id": 1}	Car	update	0	2	0	{}	ready	\N
5	2	product	{"id": 2}	Boat	delete	0	0	2	{}	blocked	sale references product (2) by sale_product_id_fkey
6	3	product	{"id": 3}	Bicycle	update	0	1	0	{}	ready	\N
7	3	product	{"id": 4}	Drone	insert	1	0	0	{}	ready	\N
8	3	dealer	{"no": 1, "dealer": 17}	\N	insert	1	0	0	{}	ready	\N
9	3	totals	{"region": "north"}	\N	insert	1	0	0	{}	ready	\N
10	4	rate	{"code": "EUR"}	\N	insert	1	0	0	{}	ready	\N
11	4	rate	{"code": "NOK"}	\N	insert	1	0	0	{}	ready	\N
12	6	rate	{"code": "NOK"}	\N	update	0	1	0	{}	warning	rate (NOK) was changed here by postgres as kept at 2026-12-27 06:51:00+00, and this would revert that
13	7	customer	{"id": 1}	\N	insert	1	0	0	{}	ready	\N
\.


--
-- Data for Name: tree; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.tree (is_one, owner, node, nodes_seen) FROM stdin;
t	kept	shop	-688409468989962425
\.


--
-- Data for Name: watch; Type: TABLE DATA; Schema: syncunit; Owner: postgres
--

COPY syncunit.watch (entity, table_id, owner, own_tap, source_taps, is_history, feed, seen, basis) FROM stdin;
tariff	6	kept	{"id": 214491451590104, "key": ["code"], "old": ["value"], "table": "\\"public\\".\\"tariff\\"", "unread": [], "condition": null}	[{"id": 643705653489500, "key": ["code"], "old": null, "table": "\\"design\\".\\"tariff\\"", "unread": [], "condition": null}]	f	syncunit_149da30a27fb5b60	{"own": [799, 34162447], "xip": [], "xmax": 799, "xmin": 799, "system": "7723872724866719308"}	{"here": {"leaves": [17318], "system": "7723872724866719308", "columns": "0e7363162d4e9cc0fa62155886b1d863", "storage": "33a68c60f3e8e550b2e84e24433349b2", "recorder": "65600b696d68d400cbc90ee80e3598cc"}, "rows": 0, "bytes": 8192, "there": [{"leaves": [17362], "system": "7723872724866719308", "columns": "0e7363162d4e9cc0fa62155886b1d863", "storage": "3fa1061419d90e8acd34dae3832e0608", "recorder": "8461b263e54aa60f038f70bd864f47db"}], "set_up": 10140453206934087904}
rate	5	kept	{"id": 368400894430848, "key": ["code"], "old": ["value"], "table": "\\"public\\".\\"rate\\"", "unread": [], "condition": null}	[{"id": 493569823139507, "key": ["code"], "old": null, "table": "\\"design\\".\\"rate\\"", "unread": [], "condition": null}]	f	\N	{"own": [810, 34165199], "xip": [], "xmax": 810, "xmin": 810, "system": "7723872724866719308"}	{"here": {"leaves": [17311], "system": "7723872724866719308", "columns": "0e7363162d4e9cc0fa62155886b1d863", "storage": "88ff48f4d7a81ca0a93e2195e0db201a", "recorder": "55abca7733dfc214622a6351e7d2a54e"}, "rows": 102, "bytes": 16384, "there": [{"leaves": [17355], "system": "7723872724866719308", "columns": "0e7363162d4e9cc0fa62155886b1d863", "storage": "a218f5417c6b049e603d71055033c1c3", "recorder": "069f25ebdb64ccc893e4da074bdf672a"}], "set_up": 13790517882060991428}
\.


--
-- Data for Name: car; Type: TABLE DATA; Schema: syncunit_before; Owner: postgres
--

COPY syncunit_before.car (_run_id, _unit_id, _change_id, _op, id, dealer, no, colour, twin) FROM stdin;
\.


--
-- Data for Name: customer; Type: TABLE DATA; Schema: syncunit_before; Owner: postgres
--

COPY syncunit_before.customer (_run_id, _unit_id, _change_id, _op, id, name) FROM stdin;
\.


--
-- Data for Name: price; Type: TABLE DATA; Schema: syncunit_before; Owner: postgres
--

COPY syncunit_before.price (_run_id, _unit_id, _change_id, _op, id, region, amount) FROM stdin;
2	4	8	update	1	north	1.0
\.


--
-- Data for Name: product; Type: TABLE DATA; Schema: syncunit_before; Owner: postgres
--

COPY syncunit_before.product (_run_id, _unit_id, _change_id, _op, id, name, picture, hits) FROM stdin;
2	4	7	update	1	Car	car.txt	0
3	6	11	update	3	Bike	\N	0
\.


--
-- Data for Name: rate; Type: TABLE DATA; Schema: syncunit_before; Owner: postgres
--

COPY syncunit_before.rate (_run_id, _unit_id, _change_id, _op, code, value) FROM stdin;
6	12	16	update	NOK	12
\.


--
-- Data for Name: rule; Type: TABLE DATA; Schema: syncunit_before; Owner: postgres
--

COPY syncunit_before.rule (_run_id, _unit_id, _change_id, _op, id, text) FROM stdin;
\.


--
-- Data for Name: tariff; Type: TABLE DATA; Schema: syncunit_before; Owner: postgres
--

COPY syncunit_before.tariff (_run_id, _unit_id, _change_id, _op, code, value) FROM stdin;
\.


--
-- Data for Name: totals; Type: TABLE DATA; Schema: syncunit_before; Owner: postgres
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
syncunit_149da30a27fb5b60	643705653489500	kept	795	795	795	{6397478660670281133}	2026-12-27 06:51:00.375006+00
\.


--
-- Data for Name: car; Type: TABLE DATA; Schema: syncunit_delta; Owner: postgres
--

COPY syncunit_delta.car (_run_id, _unit_id, _change_id, _op, id, dealer, no, colour, twin) FROM stdin;
3	8	10	insert	1	17	1	Blue	1
\.


--
-- Data for Name: customer; Type: TABLE DATA; Schema: syncunit_delta; Owner: postgres
--

COPY syncunit_delta.customer (_run_id, _unit_id, _change_id, _op, id, name) FROM stdin;
7	13	17	insert	1	Ann
\.


--
-- Data for Name: price; Type: TABLE DATA; Schema: syncunit_delta; Owner: postgres
--

COPY syncunit_delta.price (_run_id, _unit_id, _change_id, _op, id, region, amount) FROM stdin;
1	1	4	insert	1	north	1.0
1	2	5	insert	2	north	2.00
2	4	8	update	1	north	1.50
2	5	9	delete	2	north	2.00
\.


--
-- Data for Name: product; Type: TABLE DATA; Schema: syncunit_delta; Owner: postgres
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
-- Data for Name: rate; Type: TABLE DATA; Schema: syncunit_delta; Owner: postgres
--

COPY syncunit_delta.rate (_run_id, _unit_id, _change_id, _op, code, value) FROM stdin;
4	10	14	insert	EUR	1
4	11	15	insert	NOK	11
6	12	16	update	NOK	11
\.


--
-- Data for Name: rule; Type: TABLE DATA; Schema: syncunit_delta; Owner: postgres
--

COPY syncunit_delta.rule (_run_id, _unit_id, _change_id, _op, id, text) FROM stdin;
\.


--
-- Data for Name: tariff; Type: TABLE DATA; Schema: syncunit_delta; Owner: postgres
--

COPY syncunit_delta.tariff (_run_id, _unit_id, _change_id, _op, code, value) FROM stdin;
\.


--
-- Data for Name: totals; Type: TABLE DATA; Schema: syncunit_delta; Owner: postgres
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
{"version": 1, "entities": [{"entity": "customer", "tables": [{"table_name": "public.customer"}]}, {"scope": {"dealer": 17}, "entity": "dealer", "tables": [{"local_id": "id", "mappings": {"colour": {"dictionary": "colours", "expression": "paint"}}, "table_name": "public.car", "translated": ["twin"], "source_table": "stock"}], "source_schema": "design"}, {"label": "name", "entity": "product", "ignore": ["hits"], "tables": [{"files": {"picture": "block"}, "filter": "(id < 100)", "table_name": "public.product"}, {"table_name": "public.price"}], "file_mappings": [{"root": "/srv/kept/here", "prefix": "", "source_root": "/srv/kept/there", "source_prefix": ""}], "source_schema": "design"}, {"entity": "rate", "tables": [{"table_name": "public.rate"}], "source_schema": "design"}, {"entity": "rule", "tables": [{"table_name": "public.rule"}]}, {"entity": "tariff", "source": "self", "tables": [{"table_name": "public.tariff"}], "source_schema": "design"}, {"entity": "totals", "tables": [{"key": ["region"], "query": "SELECT region, sum(amount) FROM \\"design\\".\\"price\\" GROUP BY 1", "sequences": false, "table_name": "public.totals", "search_path": ["public"]}]}], "references": [{"to_table": "public.product", "from_table": "public.review", "to_columns": ["id"], "from_columns": ["product_id"]}], "dictionaries": {"colours": {"Navy": "Blue"}}}	\\x53594e43554e49540001000000e20000016c28b52ffd606c00c50600124e281d70b5d501e66ae9ca26452416497e54216a3b4aff9ffb0df39c5755e104dda74f9f7edf20ac1698e2046c6ff04032f69b58de4202c70f7855e92a6fb1746ca5c74289ade3b9d267e1b0961ddcd26d36b6043d9ec2bc252f0530bc83d31d3b15b4c7275dc833dc1c299924b710c42ed32276abc79f2604e686d21b4b71f34dc792747caed76e7e580a7397caca9b47c27c5f3b3e20398218a92fe6e950ae6c5f0215203042e8983d6c78193813c2aa42fc39180b9f5a6ccf01d11c4e54323472745706b79558910408b36e98ce48ff540406fbc5ed0edc1120985bd179bf5c9b63723d6525	\\x53594e43554e495400010000017b000002ea28b52ffd60ea018d0b0006543c21306bac03004d7fb2fb9505ac510537ad811cdd1a18fb460b152e2e1a8fc88848e13300320031005680e466bde75644408104201609c402418e8422b929061fa30395b3fa794d74f293ee4104ab131a27ff503a4a6e5f503d8e024d213c77084a1959836f3868adad419b2cf7503d5192bc7f3c885fde5aa702fb3ab42a9a3890e3902cb49c59de16de3a4b057299d533727254bc3027c90d77acd3f0eec9082da7166b0de871b2726f566b28693d7c6e51af41a69e83131f730e9d8f01734e652ad3734fa0bb0392e152a7e7418f434d29580dcf5c6ec3c2d641ed2d65300c0a643cc316255125797e47cfac6a96dc0735283042a594960711f05425e51424a97fd70ed0a6e940ed20aa11286df9ce8960290cc4b2f602381a973bdd287a181033b109594efae56a96c3ee50cf0166c0c15c50257d33693e025805eb1a141b39586e52505686e9503a689b01428643dc3d6924212d964150237160fa1f3c0e145540d16b0f9f740947c021970799f79da887f5eda78dd2d2edfcb59ba9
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
-- Name: apply_id; Type: SEQUENCE SET; Schema: syncunit; Owner: postgres
--

SELECT pg_catalog.setval('syncunit.apply_id', 4, true);


--
-- Name: change_id; Type: SEQUENCE SET; Schema: syncunit; Owner: postgres
--

SELECT pg_catalog.setval('syncunit.change_id', 17, true);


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

SELECT pg_catalog.setval('syncunit.run_id', 7, true);


--
-- Name: table_id; Type: SEQUENCE SET; Schema: syncunit; Owner: postgres
--

SELECT pg_catalog.setval('syncunit.table_id', 8, true);


--
-- Name: unit_id; Type: SEQUENCE SET; Schema: syncunit; Owner: postgres
--

SELECT pg_catalog.setval('syncunit.unit_id', 13, true);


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
-- Name: car__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_before; Owner: postgres
--

CREATE INDEX car__run_id__unit_id_idx ON syncunit_before.car USING btree (_run_id, _unit_id);


--
-- Name: customer__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_before; Owner: postgres
--

CREATE INDEX customer__run_id__unit_id_idx ON syncunit_before.customer USING btree (_run_id, _unit_id);


--
-- Name: price__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_before; Owner: postgres
--

CREATE INDEX price__run_id__unit_id_idx ON syncunit_before.price USING btree (_run_id, _unit_id);


--
-- Name: product__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_before; Owner: postgres
--

CREATE INDEX product__run_id__unit_id_idx ON syncunit_before.product USING btree (_run_id, _unit_id);


--
-- Name: rate__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_before; Owner: postgres
--

CREATE INDEX rate__run_id__unit_id_idx ON syncunit_before.rate USING btree (_run_id, _unit_id);


--
-- Name: rule__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_before; Owner: postgres
--

CREATE INDEX rule__run_id__unit_id_idx ON syncunit_before.rule USING btree (_run_id, _unit_id);


--
-- Name: tariff__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_before; Owner: postgres
--

CREATE INDEX tariff__run_id__unit_id_idx ON syncunit_before.tariff USING btree (_run_id, _unit_id);


--
-- Name: totals__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_before; Owner: postgres
--

CREATE INDEX totals__run_id__unit_id_idx ON syncunit_before.totals USING btree (_run_id, _unit_id);


--
-- Name: log_index; Type: INDEX; Schema: syncunit_capture; Owner: kept
--

CREATE INDEX log_index ON syncunit_capture.log USING btree (tap, txid);


--
-- Name: car__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_delta; Owner: postgres
--

CREATE INDEX car__run_id__unit_id_idx ON syncunit_delta.car USING btree (_run_id, _unit_id);


--
-- Name: customer__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_delta; Owner: postgres
--

CREATE INDEX customer__run_id__unit_id_idx ON syncunit_delta.customer USING btree (_run_id, _unit_id);


--
-- Name: price__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_delta; Owner: postgres
--

CREATE INDEX price__run_id__unit_id_idx ON syncunit_delta.price USING btree (_run_id, _unit_id);


--
-- Name: product__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_delta; Owner: postgres
--

CREATE INDEX product__run_id__unit_id_idx ON syncunit_delta.product USING btree (_run_id, _unit_id);


--
-- Name: rate__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_delta; Owner: postgres
--

CREATE INDEX rate__run_id__unit_id_idx ON syncunit_delta.rate USING btree (_run_id, _unit_id);


--
-- Name: rule__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_delta; Owner: postgres
--

CREATE INDEX rule__run_id__unit_id_idx ON syncunit_delta.rule USING btree (_run_id, _unit_id);


--
-- Name: tariff__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_delta; Owner: postgres
--

CREATE INDEX tariff__run_id__unit_id_idx ON syncunit_delta.tariff USING btree (_run_id, _unit_id);


--
-- Name: totals__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_delta; Owner: postgres
--

CREATE INDEX totals__run_id__unit_id_idx ON syncunit_delta.totals USING btree (_run_id, _unit_id);


--
-- Name: rate syncunit_493569823139507; Type: TRIGGER; Schema: design; Owner: kept
--

CREATE TRIGGER syncunit_493569823139507 AFTER INSERT OR DELETE OR UPDATE ON design.rate FOR EACH ROW WHEN (('syncunit.log'::regclass IS NOT NULL)) EXECUTE FUNCTION syncunit_tap.syncunit_493569823139507();
ALTER TRIGGER syncunit_493569823139507 ON design.rate DEPENDS ON EXTENSION syncunit;

ALTER TABLE design.rate ENABLE ALWAYS TRIGGER syncunit_493569823139507;


--
-- Name: rate syncunit_493569823139507_truncate; Type: TRIGGER; Schema: design; Owner: kept
--

CREATE TRIGGER syncunit_493569823139507_truncate AFTER TRUNCATE ON design.rate FOR EACH STATEMENT WHEN (('syncunit.log'::regclass IS NOT NULL)) EXECUTE FUNCTION syncunit_tap.syncunit_493569823139507();
ALTER TRIGGER syncunit_493569823139507_truncate ON design.rate DEPENDS ON EXTENSION syncunit;

ALTER TABLE design.rate ENABLE ALWAYS TRIGGER syncunit_493569823139507_truncate;


--
-- Name: tariff syncunit_643705653489500; Type: TRIGGER; Schema: design; Owner: kept
--

CREATE TRIGGER syncunit_643705653489500 AFTER INSERT OR DELETE OR UPDATE ON design.tariff FOR EACH ROW WHEN (('syncunit_capture.log'::regclass IS NOT NULL)) EXECUTE FUNCTION syncunit_capture.syncunit_643705653489500();

ALTER TABLE design.tariff ENABLE ALWAYS TRIGGER syncunit_643705653489500;


--
-- Name: tariff syncunit_643705653489500_truncate; Type: TRIGGER; Schema: design; Owner: kept
--

CREATE TRIGGER syncunit_643705653489500_truncate AFTER TRUNCATE ON design.tariff FOR EACH STATEMENT WHEN (('syncunit_capture.log'::regclass IS NOT NULL)) EXECUTE FUNCTION syncunit_capture.syncunit_643705653489500();

ALTER TABLE design.tariff ENABLE ALWAYS TRIGGER syncunit_643705653489500_truncate;


--
-- Name: tariff syncunit_214491451590104; Type: TRIGGER; Schema: public; Owner: kept
--

CREATE TRIGGER syncunit_214491451590104 AFTER INSERT OR DELETE OR UPDATE ON public.tariff FOR EACH ROW WHEN (('syncunit.log'::regclass IS NOT NULL)) EXECUTE FUNCTION syncunit_tap.syncunit_214491451590104();
ALTER TRIGGER syncunit_214491451590104 ON public.tariff DEPENDS ON EXTENSION syncunit;

ALTER TABLE public.tariff ENABLE ALWAYS TRIGGER syncunit_214491451590104;


--
-- Name: tariff syncunit_214491451590104_truncate; Type: TRIGGER; Schema: public; Owner: kept
--

CREATE TRIGGER syncunit_214491451590104_truncate AFTER TRUNCATE ON public.tariff FOR EACH STATEMENT WHEN (('syncunit.log'::regclass IS NOT NULL)) EXECUTE FUNCTION syncunit_tap.syncunit_214491451590104();
ALTER TRIGGER syncunit_214491451590104_truncate ON public.tariff DEPENDS ON EXTENSION syncunit;

ALTER TABLE public.tariff ENABLE ALWAYS TRIGGER syncunit_214491451590104_truncate;


--
-- Name: customer syncunit_229056984856000; Type: TRIGGER; Schema: public; Owner: kept
--

CREATE TRIGGER syncunit_229056984856000 AFTER INSERT OR DELETE OR UPDATE ON public.customer FOR EACH ROW WHEN (('syncunit.log'::regclass IS NOT NULL)) EXECUTE FUNCTION syncunit_tap.syncunit_229056984856000();
ALTER TRIGGER syncunit_229056984856000 ON public.customer DEPENDS ON EXTENSION syncunit;

ALTER TABLE public.customer ENABLE ALWAYS TRIGGER syncunit_229056984856000;


--
-- Name: customer syncunit_229056984856000_truncate; Type: TRIGGER; Schema: public; Owner: kept
--

CREATE TRIGGER syncunit_229056984856000_truncate AFTER TRUNCATE ON public.customer FOR EACH STATEMENT WHEN (('syncunit.log'::regclass IS NOT NULL)) EXECUTE FUNCTION syncunit_tap.syncunit_229056984856000();
ALTER TRIGGER syncunit_229056984856000_truncate ON public.customer DEPENDS ON EXTENSION syncunit;

ALTER TABLE public.customer ENABLE ALWAYS TRIGGER syncunit_229056984856000_truncate;


--
-- Name: rate syncunit_368400894430848; Type: TRIGGER; Schema: public; Owner: kept
--

CREATE TRIGGER syncunit_368400894430848 AFTER INSERT OR DELETE OR UPDATE ON public.rate FOR EACH ROW WHEN (('syncunit.log'::regclass IS NOT NULL)) EXECUTE FUNCTION syncunit_tap.syncunit_368400894430848();
ALTER TRIGGER syncunit_368400894430848 ON public.rate DEPENDS ON EXTENSION syncunit;

ALTER TABLE public.rate ENABLE ALWAYS TRIGGER syncunit_368400894430848;


--
-- Name: rate syncunit_368400894430848_truncate; Type: TRIGGER; Schema: public; Owner: kept
--

CREATE TRIGGER syncunit_368400894430848_truncate AFTER TRUNCATE ON public.rate FOR EACH STATEMENT WHEN (('syncunit.log'::regclass IS NOT NULL)) EXECUTE FUNCTION syncunit_tap.syncunit_368400894430848();
ALTER TRIGGER syncunit_368400894430848_truncate ON public.rate DEPENDS ON EXTENSION syncunit;

ALTER TABLE public.rate ENABLE ALWAYS TRIGGER syncunit_368400894430848_truncate;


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
-- Name: car; Type: ROW SECURITY; Schema: syncunit_before; Owner: postgres
--

ALTER TABLE syncunit_before.car ENABLE ROW LEVEL SECURITY;

--
-- Name: customer; Type: ROW SECURITY; Schema: syncunit_before; Owner: postgres
--

ALTER TABLE syncunit_before.customer ENABLE ROW LEVEL SECURITY;

--
-- Name: price; Type: ROW SECURITY; Schema: syncunit_before; Owner: postgres
--

ALTER TABLE syncunit_before.price ENABLE ROW LEVEL SECURITY;

--
-- Name: product; Type: ROW SECURITY; Schema: syncunit_before; Owner: postgres
--

ALTER TABLE syncunit_before.product ENABLE ROW LEVEL SECURITY;

--
-- Name: rate; Type: ROW SECURITY; Schema: syncunit_before; Owner: postgres
--

ALTER TABLE syncunit_before.rate ENABLE ROW LEVEL SECURITY;

--
-- Name: car readers; Type: POLICY; Schema: syncunit_before; Owner: postgres
--

CREATE POLICY readers ON syncunit_before.car FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 3))));


--
-- Name: customer readers; Type: POLICY; Schema: syncunit_before; Owner: postgres
--

CREATE POLICY readers ON syncunit_before.customer FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 8))));


--
-- Name: price readers; Type: POLICY; Schema: syncunit_before; Owner: postgres
--

CREATE POLICY readers ON syncunit_before.price FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 2))));


--
-- Name: product readers; Type: POLICY; Schema: syncunit_before; Owner: postgres
--

CREATE POLICY readers ON syncunit_before.product FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 1))));


--
-- Name: rate readers; Type: POLICY; Schema: syncunit_before; Owner: postgres
--

CREATE POLICY readers ON syncunit_before.rate FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 5))));


--
-- Name: rule readers; Type: POLICY; Schema: syncunit_before; Owner: postgres
--

CREATE POLICY readers ON syncunit_before.rule FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 7))));


--
-- Name: tariff readers; Type: POLICY; Schema: syncunit_before; Owner: postgres
--

CREATE POLICY readers ON syncunit_before.tariff FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 6))));


--
-- Name: totals readers; Type: POLICY; Schema: syncunit_before; Owner: postgres
--

CREATE POLICY readers ON syncunit_before.totals FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 4))));


--
-- Name: rule; Type: ROW SECURITY; Schema: syncunit_before; Owner: postgres
--

ALTER TABLE syncunit_before.rule ENABLE ROW LEVEL SECURITY;

--
-- Name: tariff; Type: ROW SECURITY; Schema: syncunit_before; Owner: postgres
--

ALTER TABLE syncunit_before.tariff ENABLE ROW LEVEL SECURITY;

--
-- Name: totals; Type: ROW SECURITY; Schema: syncunit_before; Owner: postgres
--

ALTER TABLE syncunit_before.totals ENABLE ROW LEVEL SECURITY;

--
-- Name: car; Type: ROW SECURITY; Schema: syncunit_delta; Owner: postgres
--

ALTER TABLE syncunit_delta.car ENABLE ROW LEVEL SECURITY;

--
-- Name: customer; Type: ROW SECURITY; Schema: syncunit_delta; Owner: postgres
--

ALTER TABLE syncunit_delta.customer ENABLE ROW LEVEL SECURITY;

--
-- Name: price; Type: ROW SECURITY; Schema: syncunit_delta; Owner: postgres
--

ALTER TABLE syncunit_delta.price ENABLE ROW LEVEL SECURITY;

--
-- Name: product; Type: ROW SECURITY; Schema: syncunit_delta; Owner: postgres
--

ALTER TABLE syncunit_delta.product ENABLE ROW LEVEL SECURITY;

--
-- Name: rate; Type: ROW SECURITY; Schema: syncunit_delta; Owner: postgres
--

ALTER TABLE syncunit_delta.rate ENABLE ROW LEVEL SECURITY;

--
-- Name: car readers; Type: POLICY; Schema: syncunit_delta; Owner: postgres
--

CREATE POLICY readers ON syncunit_delta.car FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 3))));


--
-- Name: customer readers; Type: POLICY; Schema: syncunit_delta; Owner: postgres
--

CREATE POLICY readers ON syncunit_delta.customer FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 8))));


--
-- Name: price readers; Type: POLICY; Schema: syncunit_delta; Owner: postgres
--

CREATE POLICY readers ON syncunit_delta.price FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 2))));


--
-- Name: product readers; Type: POLICY; Schema: syncunit_delta; Owner: postgres
--

CREATE POLICY readers ON syncunit_delta.product FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 1))));


--
-- Name: rate readers; Type: POLICY; Schema: syncunit_delta; Owner: postgres
--

CREATE POLICY readers ON syncunit_delta.rate FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 5))));


--
-- Name: rule readers; Type: POLICY; Schema: syncunit_delta; Owner: postgres
--

CREATE POLICY readers ON syncunit_delta.rule FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 7))));


--
-- Name: tariff readers; Type: POLICY; Schema: syncunit_delta; Owner: postgres
--

CREATE POLICY readers ON syncunit_delta.tariff FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 6))));


--
-- Name: totals readers; Type: POLICY; Schema: syncunit_delta; Owner: postgres
--

CREATE POLICY readers ON syncunit_delta.totals FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 4))));


--
-- Name: rule; Type: ROW SECURITY; Schema: syncunit_delta; Owner: postgres
--

ALTER TABLE syncunit_delta.rule ENABLE ROW LEVEL SECURITY;

--
-- Name: tariff; Type: ROW SECURITY; Schema: syncunit_delta; Owner: postgres
--

ALTER TABLE syncunit_delta.tariff ENABLE ROW LEVEL SECURITY;

--
-- Name: totals; Type: ROW SECURITY; Schema: syncunit_delta; Owner: postgres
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
-- Name: FUNCTION syncunit_add_reference(from_table regclass, from_columns text[], to_table regclass, to_columns text[]); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_add_reference(from_table regclass, from_columns text[], to_table regclass, to_columns text[]) TO kept;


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
-- Name: FUNCTION syncunit_script(units bigint[], pull text, on_blocked text, except_changes bigint[], reverse boolean); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_script(units bigint[], pull text, on_blocked text, except_changes bigint[], reverse boolean) TO kept;


--
-- Name: FUNCTION syncunit_set_entity(entity text, source text, source_schema text, children regclass[], label text, warnings text, local_edits text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_set_entity(entity text, source text, source_schema text, children regclass[], label text, warnings text, local_edits text) TO kept;


--
-- Name: FUNCTION syncunit_set_node(node text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_set_node(node text) TO kept;


--
-- Name: FUNCTION syncunit_set_table(entity text, table_name regclass, key text[], ignore text[], insert_only text[], filter text, deletes boolean, sequences boolean, version_column text, source_table text, source_filter text, local_id text, inserts boolean, target text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_set_table(entity text, table_name regclass, key text[], ignore text[], insert_only text[], filter text, deletes boolean, sequences boolean, version_column text, source_table text, source_filter text, local_id text, inserts boolean, target text) TO kept;


--
-- Name: FUNCTION syncunit_stop_capture(entity text); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_stop_capture(entity text) TO kept;


--
-- Name: FUNCTION syncunit_sync(entity text, max_deletes bigint, keep_undo boolean); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.syncunit_sync(entity text, max_deletes bigint, keep_undo boolean) TO kept;


--
-- Name: PROCEDURE syncunit_sync_job(IN entity text, IN max_deletes bigint, IN keep_undo boolean); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON PROCEDURE public.syncunit_sync_job(IN entity text, IN max_deletes bigint, IN keep_undo boolean) TO kept;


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
-- Name: FUNCTION require_dictionaries(dictionaries text[]); Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT ALL ON FUNCTION syncunit.require_dictionaries(dictionaries text[]) TO kept;


--
-- Name: FUNCTION row_hash(seed bigint, VARIADIC "any"); Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT ALL ON FUNCTION syncunit.row_hash(seed bigint, VARIADIC "any") TO kept;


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
-- Name: TABLE entity_table; Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT SELECT ON TABLE syncunit.entity_table TO kept;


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
-- Name: TABLE run_table; Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT SELECT ON TABLE syncunit.run_table TO kept;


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
-- Name: TABLE unit; Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT SELECT ON TABLE syncunit.unit TO kept;


--
-- Name: TABLE waiting_here; Type: ACL; Schema: syncunit; Owner: postgres
--

GRANT SELECT ON TABLE syncunit.waiting_here TO kept;


--
-- Name: TABLE car; Type: ACL; Schema: syncunit_before; Owner: postgres
--

GRANT SELECT ON TABLE syncunit_before.car TO kept;


--
-- Name: TABLE customer; Type: ACL; Schema: syncunit_before; Owner: postgres
--

GRANT SELECT ON TABLE syncunit_before.customer TO kept;


--
-- Name: TABLE price; Type: ACL; Schema: syncunit_before; Owner: postgres
--

GRANT SELECT ON TABLE syncunit_before.price TO kept;


--
-- Name: TABLE product; Type: ACL; Schema: syncunit_before; Owner: postgres
--

GRANT SELECT ON TABLE syncunit_before.product TO kept;


--
-- Name: TABLE rate; Type: ACL; Schema: syncunit_before; Owner: postgres
--

GRANT SELECT ON TABLE syncunit_before.rate TO kept;


--
-- Name: TABLE rule; Type: ACL; Schema: syncunit_before; Owner: postgres
--

GRANT SELECT ON TABLE syncunit_before.rule TO kept;


--
-- Name: TABLE tariff; Type: ACL; Schema: syncunit_before; Owner: postgres
--

GRANT SELECT ON TABLE syncunit_before.tariff TO kept;


--
-- Name: TABLE totals; Type: ACL; Schema: syncunit_before; Owner: postgres
--

GRANT SELECT ON TABLE syncunit_before.totals TO kept;


--
-- Name: TABLE car; Type: ACL; Schema: syncunit_delta; Owner: postgres
--

GRANT SELECT ON TABLE syncunit_delta.car TO kept;


--
-- Name: TABLE customer; Type: ACL; Schema: syncunit_delta; Owner: postgres
--

GRANT SELECT ON TABLE syncunit_delta.customer TO kept;


--
-- Name: TABLE price; Type: ACL; Schema: syncunit_delta; Owner: postgres
--

GRANT SELECT ON TABLE syncunit_delta.price TO kept;


--
-- Name: TABLE product; Type: ACL; Schema: syncunit_delta; Owner: postgres
--

GRANT SELECT ON TABLE syncunit_delta.product TO kept;


--
-- Name: TABLE rate; Type: ACL; Schema: syncunit_delta; Owner: postgres
--

GRANT SELECT ON TABLE syncunit_delta.rate TO kept;


--
-- Name: TABLE rule; Type: ACL; Schema: syncunit_delta; Owner: postgres
--

GRANT SELECT ON TABLE syncunit_delta.rule TO kept;


--
-- Name: TABLE tariff; Type: ACL; Schema: syncunit_delta; Owner: postgres
--

GRANT SELECT ON TABLE syncunit_delta.tariff TO kept;


--
-- Name: TABLE totals; Type: ACL; Schema: syncunit_delta; Owner: postgres
--

GRANT SELECT ON TABLE syncunit_delta.totals TO kept;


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


