-- Production rows that would silently go with their question, if an apply ever let them.
ALTER TABLE answer
    DROP CONSTRAINT answer_question_fkey, ADD FOREIGN KEY (form_id, group_id, question_id) REFERENCES question ON DELETE CASCADE,
    DROP CONSTRAINT answer_filled_id_fkey, ADD FOREIGN KEY (filled_id) REFERENCES filled_form ON DELETE CASCADE;
ALTER TABLE filled_form DROP CONSTRAINT filled_form_form_id_fkey, ADD FOREIGN KEY (form_id) REFERENCES form ON DELETE CASCADE;

CREATE TABLE ledger (answer_id bigserial PRIMARY KEY, form_id int);

CREATE FUNCTION answer(form int, question int) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    id bigint;
BEGIN
    INSERT INTO ledger (form_id) VALUES (form) RETURNING answer_id INTO id;
    INSERT INTO filled_form VALUES (id, form);
    INSERT INTO answer VALUES (id, id, form, 1, question);
EXCEPTION WHEN foreign_key_violation THEN
    -- The question is not there, or has just gone.
END
$$;
