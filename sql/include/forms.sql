-- Ten small forms, here and in the schema draft, and an answer to question (9, 1, 2).
\ir start.sql
\set ECHO none
\set forms 10
SET search_path = draft;
\ir ../../examples/forms/schema.sql
\ir ../../examples/forms/fill.sql
DELETE FROM question WHERE group_id > 1 OR question_id > 2;
DELETE FROM form_group WHERE group_id > 1;
RESET search_path;
\ir ../../examples/forms/schema.sql
\ir ../../examples/forms/production.sql
INSERT INTO product TABLE draft.product;
INSERT INTO form TABLE draft.form;
INSERT INTO form_group TABLE draft.form_group;
INSERT INTO question TABLE draft.question;
INSERT INTO filled_form VALUES (1, 9);
INSERT INTO answer VALUES (1, 1, 9, 1, 2, 'yes');
\set ECHO all
