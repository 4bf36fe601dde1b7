BEGIN
    IF convert_to({letter}, 'UTF8') <> decode({hex}, 'hex') THEN
        RAISE character_not_in_repertoire USING MESSAGE = 'the script is no longer in the encoding that it was made in',
            HINT = 'Nothing was applied. Save it again, and run that file with psql -f.';
    END IF;
END
