SET timestamp = 1767225600;
-- Awkward but legal contents for a MySQL database. Load with the mysql client into the current database, 8.0 to 9.
SET NAMES utf8mb4;
SET SESSION sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', time_zone = '+00:00';

-- FLOAT prints six digits, fewer than it holds; DOUBLE and DECIMAL at their limits; negative zero.
CREATE TABLE floats (id int PRIMARY KEY, f float, d double, n decimal(65,30));
INSERT INTO floats VALUES (1, 16777215, 0.1e0 + 0.2e0, 1e-30), (2, 1.2345678, 5e-324, -0.5),
  (3, 3.402823466e38, 1.7976931348623157e308, 99999999999999999999999999999999999.9), (4, -0e0, -0e0, NULL);
-- Bits, and every byte that needs an escape.
CREATE TABLE bits (id int PRIMARY KEY, b1 bit(1), b64 bit(64), fixed binary(4), bytes blob);
INSERT INTO bits VALUES (1, 0, 0xFFFFFFFFFFFFFFFF, 0x61, 0x00090A0D1A22275CFF), (2, 1, 0x3132, '', ''), (3, NULL, 0, NULL, 0x5C4E);
-- JSON null beside SQL NULL, and JSON that holds a decimal and a date, which its text cannot say.
CREATE TABLE documents (id int PRIMARY KEY, j json);
INSERT INTO documents VALUES (1, 'null'), (2, NULL), (3, '{"é": "😀\\n", "big": 18446744073709551615, "f": 1.0}'),
  (4, JSON_OBJECT('price', 1.50, 'day', DATE '2024-02-29'));
-- Spatial values, one in a reference system that puts latitude first.
CREATE TABLE shapes (id int PRIMARY KEY, p point NOT NULL SRID 4326, g geometry, SPATIAL KEY (p));
INSERT INTO shapes VALUES (1, ST_GeomFromText('POINT(52.5 13.4)', 4326), ST_GeomFromText('GEOMETRYCOLLECTION EMPTY'));
-- Zero and impossible dates, and two instants that share a wall-clock time in Berlin.
CREATE TABLE moments (id int PRIMARY KEY, d date, dt datetime(6), ts timestamp(6) NULL, t time(6), y year);
INSERT INTO moments VALUES (1, '0000-00-00', '0000-00-00 00:00:00', '0000-00-00 00:00:00', '-838:59:59', 0),
  (2, '2024-02-31', '2024-00-10 00:00:00', '2024-10-27 00:30:00', '-00:00:00.000001', 2155),
  (3, '9999-12-31', '1000-01-01 00:00:00.999999', '2024-10-27 01:30:00', NULL, NULL);
-- An AUTO_INCREMENT key of 0, and a counter that is ahead of the rows.
CREATE TABLE counted (id int AUTO_INCREMENT PRIMARY KEY, v text);
INSERT INTO counted VALUES (0, 'zero'), (1, 'one'), (500, 'gone');
DELETE FROM counted WHERE id = 500;
-- Invisible and generated columns, and a default that is an expression.
CREATE TABLE shaped (id int PRIMARY KEY, hidden int INVISIBLE, twice int AS (id * 2) STORED, thrice int AS (id * 3) VIRTUAL,
  token char(36) DEFAULT (uuid()), touched timestamp DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP);
INSERT INTO shaped (id, hidden, token, touched) VALUES (1, 42, 'fixed', '2001-02-03 04:05:06');
-- Several character sets in a row; the latin1 column holds UTF-8 bytes and bytes that no letter has.
CREATE TABLE charsets (id int PRIMARY KEY, l varchar(20) CHARSET latin1, u varchar(20) CHARSET utf8mb4, w varchar(20) CHARSET utf16);
INSERT INTO charsets VALUES (1, _latin1 0xC3A9, '😀 ', '😀'), (2, _latin1 0x818D8F909DFF, 'NULL', 'a\\b');
-- The empty value that an ENUM gets for an unknown label, and labels that look like numbers.
CREATE TABLE choices (id int PRIMARY KEY, e enum('2','1','x'), s set('a','b','c'));
INSERT INTO choices VALUES (1, 'unknown', ''), (2, '1', 'c,a');
-- No key and identical rows; no rows; keys at the ends of their range; a text key that ignores case.
CREATE TABLE twins (n int);
INSERT INTO twins VALUES (1), (1), (NULL), (NULL);
CREATE TABLE no_rows (n int);
CREATE TABLE far_keys (id bigint unsigned PRIMARY KEY);
INSERT INTO far_keys VALUES (0), (9223372036854775808), (18446744073709551615);
CREATE TABLE text_keys (a varchar(10), b int, PRIMARY KEY (a, b));
INSERT INTO text_keys VALUES ('a', 1), ('A', 2), ('á', 3), ('B', 1), ('', 0);
-- Partitions, and an engine that takes no part in a snapshot.
CREATE TABLE ranged (k int PRIMARY KEY) PARTITION BY RANGE (k) (PARTITION low VALUES LESS THAN (10), PARTITION rest VALUES LESS THAN MAXVALUE);
INSERT INTO ranged VALUES (1), (50);
CREATE TABLE no_snapshot (n int) ENGINE = MyISAM;
INSERT INTO no_snapshot VALUES (1);
-- Foreign keys in a circle.
CREATE TABLE hen (id int PRIMARY KEY, egg int);
CREATE TABLE egg (id int PRIMARY KEY, hen int, FOREIGN KEY (hen) REFERENCES hen (id));
INSERT INTO hen VALUES (1, 1);
INSERT INTO egg VALUES (1, 1);
ALTER TABLE hen ADD FOREIGN KEY (egg) REFERENCES egg (id);
-- Names that need quoting, and that read as paths.
CREATE TABLE `../é ``t``` (`select` int, `a.b` int);
INSERT INTO `../é ``t``` VALUES (1, 2);

SET SESSION sql_mode = DEFAULT;
-- Two triggers that alter new rows, firing against the order of their names.
CREATE TRIGGER z_first BEFORE INSERT ON counted FOR EACH ROW SET NEW.v = concat(NEW.v, '1');
CREATE TRIGGER a_second BEFORE INSERT ON counted FOR EACH ROW FOLLOWS z_first SET NEW.v = concat(NEW.v, '2');
-- A view on a view on a function, a procedure of several statements, and an event that is switched off.
CREATE FUNCTION plus_one(n int) RETURNS int DETERMINISTIC RETURN n + 1;
CREATE VIEW z_inner AS SELECT plus_one(id) AS n FROM counted;
CREATE VIEW a_outer AS SELECT sum(n) AS total FROM z_inner;
DELIMITER //
CREATE PROCEDURE tally() BEGIN SELECT count(*) FROM twins; SELECT 'a;b'; END//
DELIMITER ;
CREATE EVENT sweep ON SCHEDULE EVERY 1 DAY STARTS '2030-01-01' DISABLE DO DELETE FROM twins;

-- Enough for several chunks.
CREATE TABLE wide (id int PRIMARY KEY, pad text);
INSERT INTO wide WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 83)
  SELECT a.i * 84 + b.i, repeat('x', 1500) FROM n a, n b;
ANALYZE TABLE wide;
