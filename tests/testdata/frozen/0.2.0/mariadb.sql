SET timestamp = 1767225600;
-- Awkward but legal contents for a MariaDB database. Load with the mariadb client into the current database, 10.11 or later.
SET NAMES utf8mb4;
SET SESSION sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', time_zone = '+00:00';

-- Sequences: one that has been drawn from, one that runs down and has not, and a default that draws from one.
CREATE SEQUENCE tickets START WITH 100 INCREMENT BY 5 CACHE 10;
CREATE SEQUENCE countdown INCREMENT BY -1 MINVALUE -9 MAXVALUE 9 START WITH 9 NOCACHE CYCLE;
CREATE TABLE ticketed (id bigint PRIMARY KEY DEFAULT nextval(tickets), v text);
INSERT INTO ticketed (v) VALUES ('a'), ('b');
-- Tables that keep their history, with the period hidden and spelt out.
CREATE TABLE prices (id int PRIMARY KEY, amount int, KEY (amount)) WITH SYSTEM VERSIONING;
INSERT INTO prices VALUES (1, 10), (2, 20), (3, 30);
SET timestamp = 1767312000;
UPDATE prices SET amount = 11 WHERE id = 1;
DELETE FROM prices WHERE id = 3;
CREATE TABLE rates (id int PRIMARY KEY, rate int, since timestamp(6) GENERATED ALWAYS AS ROW START,
  upto timestamp(6) GENERATED ALWAYS AS ROW END, PERIOD FOR SYSTEM_TIME (since, upto)) WITH SYSTEM VERSIONING;
INSERT INTO rates (id, rate) VALUES (1, 1);
SET timestamp = 1767398400;
UPDATE rates SET rate = 2;
-- Types that are stored as bytes and read as text; an address whose text has as many bytes as its value.
CREATE TABLE addresses (id uuid PRIMARY KEY, six inet6, four inet4);
INSERT INTO addresses VALUES ('123e4567-e89b-12d3-a456-426614174000', '2001:db8::1:2:34', '192.0.2.1'),
  ('00000000-0000-0000-0000-000000000000', '::ffff:192.0.2.1', '0.0.0.0'), ('ffffffff-ffff-4fff-bfff-ffffffffffff', NULL, NULL);
-- JSON is text here: its spaces, its repeated keys and its digits all stay.
CREATE TABLE documents (id int PRIMARY KEY, j json);
INSERT INTO documents VALUES (1, 'null'), (2, NULL), (3, '{ "a":1.50,  "a": 1e400, "é": "😀\\n" }');
-- Engines that take no part in a snapshot, and a table whose rows are another's.
CREATE TABLE no_snapshot (n int, KEY (n)) ENGINE = Aria;
INSERT INTO no_snapshot VALUES (1), (1), (NULL);
CREATE TABLE part (n int) ENGINE = MyISAM;
INSERT INTO part VALUES (1), (2);
CREATE TABLE merged (n int) ENGINE = MERGE UNION = (part);
-- Values that plain text loses.
CREATE TABLE floats (id int PRIMARY KEY, f float, d double, n decimal(65,30));
INSERT INTO floats VALUES (1, 16777215, 0.1e0 + 0.2e0, 1e-30), (2, 1.2345678, 5e-324, -0.5), (3, 3.402823466e38, 1.7976931348623157e308, NULL);
CREATE TABLE bits (id int PRIMARY KEY, b64 bit(64), fixed binary(4), bytes blob COMPRESSED, g geometry, e enum('2','1'), s set('a','b'));
INSERT INTO bits VALUES (1, 0xFFFFFFFFFFFFFFFF, 0x61, 0x00090A0D1A22275CFF, ST_GeomFromText('POINT(1 2)', 4326), 'unknown', ''),
  (2, 0x3132, NULL, repeat('x', 500), NULL, '1', 'b,a');
CREATE TABLE moments (id int PRIMARY KEY, d date, ts timestamp(6) NULL, t time(6), y year);
INSERT INTO moments VALUES (1, '0000-00-00', '0000-00-00 00:00:00', '-838:59:59', 0), (2, '2024-02-31', '2024-10-27 00:30:00', NULL, 2155);
CREATE TABLE charsets (id int PRIMARY KEY, l varchar(20) CHARSET latin1, u varchar(20) COLLATE utf8mb4_uca1400_as_cs, w varchar(20) CHARSET utf16);
INSERT INTO charsets VALUES (1, _latin1 0xC3A9, '😀 ', '😀'), (2, _latin1 0x818D8F909DFF, 'NULL', 'a\\b');
CREATE TABLE counted (id int AUTO_INCREMENT PRIMARY KEY, v text, UNIQUE (v));
INSERT INTO counted VALUES (0, 'zero'), (1, 'one'), (500, 'gone');
DELETE FROM counted WHERE id = 500;
CREATE TABLE shaped (id int PRIMARY KEY, hidden int INVISIBLE, twice int AS (id * 2) PERSISTENT, thrice int AS (id * 3) VIRTUAL,
  touched timestamp DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP, CONSTRAINT positive CHECK (id > 0));
INSERT INTO shaped (id, hidden, touched) VALUES (1, 42, '2001-02-03 04:05:06');
-- Foreign keys in a circle, and names that need quoting.
CREATE TABLE hen (id int PRIMARY KEY, egg int);
CREATE TABLE egg (id int PRIMARY KEY, hen int, FOREIGN KEY (hen) REFERENCES hen (id));
INSERT INTO hen VALUES (1, 1);
INSERT INTO egg VALUES (1, 1);
ALTER TABLE hen ADD FOREIGN KEY (egg) REFERENCES egg (id);
CREATE TABLE `../é ``t``` (`select` int, `a.b` int);
INSERT INTO `../é ``t``` VALUES (1, 2);

SET SESSION sql_mode = DEFAULT;
-- Triggers that fire against the order of their names, a view on a view on a function, an event that is switched off.
CREATE TRIGGER z_first BEFORE INSERT ON counted FOR EACH ROW SET NEW.v = concat(NEW.v, '1');
CREATE TRIGGER a_second BEFORE INSERT ON counted FOR EACH ROW FOLLOWS z_first SET NEW.v = concat(NEW.v, '2');
CREATE FUNCTION plus_one(n int) RETURNS int DETERMINISTIC RETURN n + 1;
CREATE VIEW z_inner AS SELECT plus_one(id) AS n FROM counted;
CREATE VIEW a_outer AS SELECT sum(n) AS total FROM z_inner;
CREATE EVENT sweep ON SCHEDULE EVERY 1 DAY STARTS '2030-01-01' DISABLE DO DELETE FROM no_snapshot;
-- A package, which only Oracle's syntax can say.
SET SESSION sql_mode = 'ORACLE';
DELIMITER //
CREATE PACKAGE tools AS FUNCTION answer RETURN int; END//
CREATE PACKAGE BODY tools AS FUNCTION answer RETURN int AS BEGIN RETURN 42; END; END//
DELIMITER ;

-- Enough for several chunks.
CREATE TABLE wide (id int PRIMARY KEY, pad text);
INSERT INTO wide WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 83)
  SELECT a.i * 84 + b.i, repeat('x', 1500) FROM n a, n b;
ANALYZE TABLE wide;
