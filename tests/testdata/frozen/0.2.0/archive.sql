CREATE TABLE invoices (id int PRIMARY KEY, note varchar(40), total decimal(8, 2));
INSERT INTO invoices VALUES (1, 'in the base', 9.50), (2, NULL, 20), (3, 'é😀', -0.01);

UPDATE invoices SET total = total * 2 WHERE id < 3;
CREATE TABLE payments (invoice int PRIMARY KEY, paid date);
INSERT INTO payments VALUES (1, '2026-03-01'), (3, '1999-12-31');

DROP TABLE payments;
DELETE FROM invoices WHERE id = 1;
INSERT INTO invoices VALUES (4, 'after the moment', 1);
