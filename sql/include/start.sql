-- A new extension and empty schemas, so that each script's ids start at 1.
SET client_min_messages = warning;
DROP EXTENSION IF EXISTS syncunit;
DROP SCHEMA IF EXISTS public, draft CASCADE;
CREATE SCHEMA public;
CREATE SCHEMA draft;
CREATE EXTENSION syncunit CASCADE;
RESET client_min_messages;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
\set ECHO all
