//! Parcels that are altered and sealed again, as a faulty or hostile neighbour could. `bundle_tests.rs` has the bytes.

use fastrand::Rng;
use serde_json::{Value, json};
use syncunit_tests::{Nodes, number};

use super::SET_UP;

const HEAD: usize = 18;

fn open(hex: &str) -> Value {
    let bytes: Vec<_> =
        (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect();
    serde_json::from_slice(&zstd::decode_all(&bytes[HEAD..bytes.len() - 16]).unwrap()).unwrap()
}

fn seal(json: &Value) -> String {
    let text = json.to_string();
    let packed = zstd::encode_all(text.as_bytes(), 1).unwrap();
    let sizes = [packed.len(), text.len()].map(|size| (size as u32).to_be_bytes());
    let mut bytes = [&b"SYNCUNIT\0\x01"[..], &sizes[0], &sizes[1], &packed].concat();
    bytes.extend(xxhash_rust::xxh3::xxh3_128(&bytes).to_be_bytes());
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Replaces one value somewhere inside, or one element of an array's text.
fn spoil(json: &mut Value, rng: &mut Rng) {
    const ELEMENTS: [&str; 16] = [
        "NULL",
        "1",
        "2",
        "-1",
        "1e99",
        "a",
        "gone",
        "kept",
        "mend",
        "resolved",
        "implied",
        "doubt",
        "correction",
        "\"{1,2}\"",
        "\"'); DELETE FROM sale; --\"",
        "\"\\\\u0000\"",
    ];
    match json {
        Value::Object(fields) if !fields.is_empty() && rng.u8(..20) > 0 => {
            let name = match ["load", "tables", "columns", "values"]
                .into_iter()
                .find(|name| fields.contains_key(*name) && rng.u8(..4) > 0)
            {
                Some(name) => name.to_owned(),
                None => rng.choice(fields.keys()).unwrap().clone(),
            };
            spoil(&mut fields[&name], rng);
        }
        Value::Array(all) if !all.is_empty() => match (rng.usize(..all.len()), rng.u8(..10)) {
            (place, 0) => drop(all.remove(place)),
            (place, 1) => all.push(all[place].clone()),
            (place, _) => spoil(&mut all[place], rng),
        },
        Value::String(text) if text.starts_with('{') && rng.u8(..5) > 0 => {
            let mut elements: Vec<_> = text.trim_matches(['{', '}']).split(',').collect();
            let place = rng.usize(..elements.len());
            // The first few fit most columns, and are the keys of another branch.
            let choices = if rng.bool() { 3 } else { ELEMENTS.len() };
            elements[place] = ELEMENTS[rng.usize(..choices)];
            *text = format!("{{{}}}", elements.join(","));
        }
        _ => {
            let product = json!({"schema": "public", "name": "product"});
            let others = [
                json!(null),
                json!(i64::MAX),
                json!(i64::MIN),
                json!(""),
                json!("{}"),
                json!("{{1},{2}}"),
                json!("a"),
                json!("\0"),
                json!("id\"; DELETE FROM sale; --"),
                json!([]),
                json!(true),
                product.clone(),
                json!({"ask": {"epoch": i64::MAX, "sums": [[product, []]]}}),
                json!({"ask": {"epoch": 5, "sums": [[product, [1, 2]]]}}),
                json!([{"node": "hq", "parent": "hq", "number": 0, "listed": true, "removed": false}]),
            ];
            *json = rng.choice(others).unwrap();
        }
    }
}

#[test]
fn no_forged_parcel_breaks_the_reader_or_another_branch() {
    let mut nodes = Nodes::new("hq a:hq b:hq", SET_UP);
    nodes["hq"].run("INSERT INTO product VALUES (1, 'tea'); INSERT INTO transfer VALUES (1, 'a', 'a'); INSERT INTO line VALUES (1, 1, 'a')");
    nodes["a"].run("INSERT INTO sale OVERRIDING SYSTEM VALUE VALUES (1, NULL, 'a'), (2, NULL, 'a')");
    nodes.settle();
    nodes["b"].run(
        "INSERT INTO sale (product) VALUES (1), (1); INSERT INTO transfer VALUES (7, 'b'), (8, 'a'); INSERT INTO line VALUES (7, 1), (8, 2)",
    );
    let parcel = open(&nodes["b"].value("SELECT encode(syncunit_export('hq'), 'hex')"));
    let theirs = "TABLE product; SELECT * FROM sale WHERE id IN (1, 2) ORDER BY 1; SELECT * FROM transfer LEFT JOIN line ON transfer = id WHERE id = 1;
        TABLE syncunit.node";
    let (before, mut rng) = (nodes["hq"].rows(theirs), Rng::with_seed(number("FIRST_SEED", 0)));
    let (mut taken, mut refused) = (0, 0);
    for _ in 0..number("FORGERIES", 100) {
        let mut forged = parcel.clone();
        (0..rng.u8(1..3)).for_each(|_| spoil(&mut forged["parcel"], &mut rng));
        match nodes["hq"]
            .try_table(&format!("BEGIN; SELECT syncunit_import(decode('{}', 'hex'))", seal(&forged)))
        {
            Ok(_) => {
                assert_eq!(nodes["hq"].rows(theirs), before, "{forged}");
                taken += 1;
            }
            Err(error) => {
                assert!(error.code().code() != "XX000" && error.hint().is_some(), "{error}\n{forged}");
                refused += 1;
            }
        }
        nodes["hq"].run("ROLLBACK");
    }
    assert!(taken > 5 && refused > 5, "{taken} {refused}");
}
