-- Awkward but legal contents for a PostgreSQL database. Load as a superuser into an empty UTF8 database, 14 to 18.
SET client_encoding = 'UTF8';
CREATE EXTENSION hstore;
CREATE EXTENSION citext;

-- Floats that lose digits, sign or meaning on the way through text; numerics that keep their scale.
CREATE TABLE floats (f4 real, f8 double precision, n numeric);
INSERT INTO floats VALUES ('NaN', 'NaN', 'NaN'), ('-0', '-0', 0.000), ('Infinity', '-Infinity', 'Infinity'),
  ('1e-45', '5e-324', 1e-40), (16777215, 0.1::float8 + 0.2::float8, 1.10), (NULL, NULL, NULL);
-- A computed NaN may have other bits than a parsed one, and prints the same.
INSERT INTO floats (f8) VALUES ('Infinity'::float8 - 'Infinity'::float8);
-- Text that looks like COPY's own syntax, and a value large enough to be stored out of line.
CREATE TABLE strings (t text, c char(4), b bytea);
INSERT INTO strings VALUES ('\.', 'a', '\x00ff'), ('\N', '', ''), (E'a\tb\r\nc\\', NULL, NULL), ('é😀', 'é', '\x5c2e0a');
INSERT INTO strings (t) SELECT string_agg(md5(g::text), '') FROM generate_series(1, 600) g;
-- Values whose text depends on session settings.
CREATE TABLE moments (d date, ts timestamptz, tz timetz, i interval, m money);
INSERT INTO moments VALUES ('2024-02-03', '2024-10-27 02:30+02', '24:00+15:59', '-1 day +2 hours', 1234.56::numeric),
  ('0044-03-15 BC', 'infinity', '00:00-08', '-1 year -2 days -3 seconds', (-0.01)::numeric);
-- Arrays with odd bounds, several dimensions, no elements and null elements.
CREATE TABLE arrays (i int[], t text[]);
INSERT INTO arrays VALUES ('[-2:0]={1,NULL,3}', '{"NULL",NULL,""}'), ('{{1,2},{3,4}}', '{}');
-- An XML fragment, and declarations that the server rewrites on output; json keeps its spacing and repeated keys.
CREATE TABLE documents (x xml, j json, jb jsonb);
INSERT INTO documents VALUES ('text <b/> more', '{"a":1,  "a":2}', '{"n":1.50}'),
  ('<?xml version="1.0" encoding="LATIN1"?><a>é</a>', 'null', 'null'), (E'<?xml version="1.0"?>\n\n<a/>', NULL, NULL);
-- Built-in types that hold an object's number, which differs in another database.
CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad', 'cross', 'calm', 'tired');
CREATE TABLE pointers (c regclass, t regtype, many regclass[]);
INSERT INTO pointers VALUES ('floats', 'mood', '{strings,pg_class}');
-- A built-in type with no binary form.
CREATE TABLE grants (a aclitem, many aclitem[]);
INSERT INTO grants VALUES ('pg_monitor=r/pg_monitor', '{=r/pg_monitor}');
-- Types of the database's own and of extensions.
CREATE TYPE pair AS (m mood, n int);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TABLE custom (m mood[], p pair, d positive, h hstore, c citext);
INSERT INTO custom VALUES ('{sad,glad}', '(fine,)', 1, 'a=>NULL', 'MiXed');
-- Identity, a stored generated column, a dropped column, and a default that older rows do not hold.
CREATE TABLE shaped (id int GENERATED ALWAYS AS IDENTITY (START 100) PRIMARY KEY, gone text, n int,
  twice int GENERATED ALWAYS AS (n * 2) STORED);
INSERT INTO shaped (gone, n) VALUES ('x', 1), ('y', NULL);
ALTER TABLE shaped DROP gone, ADD later text DEFAULT 'filled in';
-- A virtual generated column, where the server has them.
DO $$ BEGIN IF current_setting('server_version_num')::int >= 180000 THEN
  EXECUTE 'ALTER TABLE shaped ADD thrice int GENERATED ALWAYS AS (n * 3) VIRTUAL'; END IF; END $$;
-- Rows with no columns, rows with only a generated column, no rows, and identical rows.
CREATE TABLE no_columns ();
INSERT INTO no_columns SELECT FROM generate_series(1, 3);
CREATE TABLE only_generated (g int GENERATED ALWAYS AS (7) STORED);
INSERT INTO only_generated SELECT FROM generate_series(1, 2);
CREATE TABLE no_rows (n int);
CREATE TABLE twins AS SELECT 1 AS n FROM generate_series(1, 4);
-- The parent gains a column after the child was made, so the child's columns come back in another order.
CREATE TABLE parent (a int);
CREATE TABLE child (b int) INHERITS (parent);
ALTER TABLE parent ADD c int;
INSERT INTO parent VALUES (1, 3);
INSERT INTO child (a, b, c) VALUES (10, 20, 30);
-- Range partitions: one attached with another column order, and a default one.
CREATE TABLE ranged (k int, v int) PARTITION BY RANGE (k);
CREATE TABLE ranged_low (v int, k int);
ALTER TABLE ranged ATTACH PARTITION ranged_low FOR VALUES FROM (0) TO (10);
CREATE TABLE ranged_rest PARTITION OF ranged DEFAULT;
INSERT INTO ranged VALUES (1, 2), (50, 5), (NULL, 6);
-- Hash partitions on an enum: the hash is of the label's number, so rows belong elsewhere in another database.
CREATE TABLE hashed (m mood, n int) PARTITION BY HASH (m);
CREATE TABLE hashed_0 PARTITION OF hashed FOR VALUES WITH (MODULUS 3, REMAINDER 0);
CREATE TABLE hashed_1 PARTITION OF hashed FOR VALUES WITH (MODULUS 3, REMAINDER 1);
CREATE TABLE hashed_2 PARTITION OF hashed FOR VALUES WITH (MODULUS 3, REMAINDER 2);
INSERT INTO hashed SELECT m, g FROM unnest(enum_range(NULL::mood)) m, generate_series(1, 2) g;
-- Materialised views that must be refreshed against the order of their names, and one never filled.
CREATE MATERIALIZED VIEW z_first AS SELECT n FROM twins;
CREATE VIEW between_them AS SELECT n FROM z_first;
CREATE MATERIALIZED VIEW a_second AS SELECT sum(n) FROM between_them;
CREATE MATERIALIZED VIEW unfilled AS SELECT n FROM twins WITH NO DATA;
-- Row security that hides rows even from the owner.
CREATE TABLE guarded AS SELECT g AS n FROM generate_series(1, 4) g;
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY evens ON guarded USING (n % 2 = 0);
-- An unlogged table, which a standby cannot read.
CREATE UNLOGGED TABLE fleeting AS SELECT 1 AS n;
-- Foreign keys in a circle, a row that breaks an unvalidated check, and a trigger that alters new rows.
CREATE TABLE hen (id int PRIMARY KEY, egg int);
CREATE TABLE egg (id serial PRIMARY KEY, hen int REFERENCES hen);
INSERT INTO hen VALUES (-1, 1);
INSERT INTO egg (hen) VALUES (-1);
ALTER TABLE hen ADD FOREIGN KEY (egg) REFERENCES egg, ADD CHECK (id > 0) NOT VALID;
CREATE FUNCTION bump() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.id := NEW.id + 1000; RETURN NEW; END $$;
CREATE TRIGGER bump BEFORE INSERT ON hen FOR EACH ROW EXECUTE FUNCTION bump();
-- Names that need quoting, and that read as patterns or paths.
CREATE SCHEMA "Odd.Schema";
CREATE TABLE "Odd.Schema"."a*" ("select" int, "q""uote" text);
INSERT INTO "Odd.Schema"."a*" VALUES (1, 'x');
CREATE TABLE "Odd.Schema"."../é ""t""" AS SELECT 1 AS n;
CREATE SEQUENCE "Odd.Schema".ab;
DO $$ BEGIN PERFORM setval('"Odd.Schema".ab', 42); END $$;
-- A large object, which lives outside every table.
CREATE TABLE attachments AS SELECT lo_from_bytea(16793, '\x00010203') AS o;
-- Many pages, with an empty stretch in the middle and rows that have moved.
CREATE TABLE holes WITH (fillfactor = 10) AS SELECT g AS id, md5(g::text) AS v FROM generate_series(1, 1500) g;
DELETE FROM holes WHERE id BETWEEN 300 AND 900;
UPDATE holes SET v = v || v WHERE id % 7 = 0;

-- Enough for several chunks, and for a pack.
CREATE TABLE public.wide AS SELECT g AS id, repeat('x', 1500) AS pad FROM generate_series(1, 7000) g;
SELECT format('CREATE TABLE public.small_%1$s AS SELECT %1$s AS n', g) FROM generate_series(1, 64) g \gexec
