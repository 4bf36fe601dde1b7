//! Files as people write and save them, and a folder as one more source.

use syncunit_tests::{Server, Sides, is_command};

use super::{Checkout, FILLED, PRODUCTS};

const RATE: &str = "CREATE TABLE rate (code text PRIMARY KEY, unit_price numeric, since date, is_open bool, note text NOT NULL DEFAULT '-')";
const OF_RATES: &str = "[[entities]]\nentity = 'rate'\ntables = [{ table_name = 'rate' }]";
const RATES: [&str; 2] = ["007|1.10|2024-04-13|t|a;b", "NO|1234.5|||é"];

#[test]
fn a_file_as_it_is_saved_or_typed_equals_a_clean_one() {
    let mut checkout = Checkout::new(RATE, OF_RATES);
    checkout.write(
        "rate.csv",
        "code,unit_price,since,is_open,note\n007,1.10,2024-04-13,true,a;b\nNO,1234.5,,,é\n",
    );
    checkout.cli.expect(0, "sync");
    assert_eq!(checkout.here().rows("TABLE rate ORDER BY 1"), RATES);
    checkout.remove("rate.csv");

    let sheet = "Rates 2024;;;;\r\n;;;;\r\nNote;CODE;Unit Price;Since ;is-open\r\n\"a;b\";007;1,10;13.04.2024;Yes\r\n;;;;\r\né;NO;1.234,5;;\r\n";
    let utf16 = format!("\u{feff}{}", sheet.replace("a;b", "@").replace(';', "\t").replace('@', "a;b"));
    let forms: [(&str, Vec<u8>); 4] = [
        ("Rate.CSV", format!("\u{feff}{sheet}").into()),
        ("rate.tsv", utf16.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("rate.yml", "\u{feff}# rates\r\n- {Code: NO, unit_price: 1234.5, note: é}\r\n\r\n-   code: 007\r\n    note: 'a;b'\r\n    unit_price: 1.10 # net\r\n    since: 2024-04-13\r\n    is_open: on".into()),
        ("rate/all.yaml", "---\ncode: NO\nunit_price: '1234.5'\nnote: é\nsince: ~\n---\ncode: 007\nnote: a;b\nunit_price: 1.10\nsince: 13 Apr 2024\nis_open: y\n".into()),
    ];
    for (file, content) in forms {
        checkout.write(file, content);
        checkout.cli.expect(0, "verify");
        checkout.remove(file);
    }
    checkout.write("rate.csv", sheet.chars().map(|letter| letter as u8).collect::<Vec<_>>());
    checkout.refuses("verify", "rate.csv, line 6: this is no text in UTF-8");
    checkout.cli.write_set_up(&format!("[files]\nencoding = 'windows-1252'\n{OF_RATES}"));
    checkout.cli.expect(0, "verify");
}

#[test]
fn a_doubt_or_a_mistake_names_its_file_line_and_column() {
    let mut checkout = Checkout::new(RATE, OF_RATES);
    for (file, content, message) in [
        (
            "rate.csv",
            "code;since\na;2024-01-01\nb;03/04/2024",
            r#"rate.csv, line 3, column "since": "03/04/2024" could have the day or the month first"#,
        ),
        (
            "rate.csv",
            "code;unit_price\n\na;1,500",
            r#"line 3, column "unit_price": "1,500" could have a decimal mark"#,
        ),
        (
            "rate.yaml",
            "- code: a\n- code: b\n  since: 2024-02-30",
            r#"rate.yaml, line 3, column "since": date/time field value out of range"#,
        ),
        ("rate.csv", "code,unit_prize\na,1", r#"Did you mean "unit_price"?"#),
        ("rates.csv", "code\na", r#"Did you mean "rate"?"#),
        ("rate.csv", "code\na\nb\na", r#"line 4: another row of table rate has the key "a""#),
        ("rate.yaml", "code: a\ncode: b", r#"line 2, column "code": the row has it twice"#),
        ("rate.yaml", "note: a", r#"line 1, column "code": the row lacks it"#),
        ("rate.yaml", &"- ".repeat(9999), "rate.yaml, line 1: "),
        ("rate.csv", " \n", "rate.csv is empty"),
        ("rate/a.yaml", "# nothing", "a.yaml is empty"),
        (
            "rate.csv",
            "code\n<<<<<<< HEAD\na\n=======\n>>>>>>> b",
            "line 2: the file has a conflict of a merge",
        ),
        ("rate/a.yam", "code: a", "a.yam seems to have rows"),
        ("rate.xlsx", "", "rate.xlsx seems to have rows"),
        ("README.md", "", "has no file for any table"),
    ] {
        checkout.write(file, content);
        checkout.refuses("sync", message);
        checkout.remove(file);
    }
    std::fs::File::create(checkout.cli.folder.join("data/rate.csv")).unwrap().set_len(201 << 20).unwrap();
    checkout.refuses("sync", "take over 200 MB");

    checkout.write("rate.csv", "code;since;unit_price\na;03/04/2024;1,500");
    checkout.cli.write_set_up(&format!("[files]\ndates = 'dmy'\ndecimal = ','\n{OF_RATES}"));
    checkout.cli.expect(0, "sync");
    assert_eq!(checkout.here().rows("TABLE rate"), ["a|1.500|2024-04-03||-"]);
}

#[test]
fn a_file_that_is_cut_short_deletes_nothing_unasked() {
    let mut checkout = Checkout::shop();
    let whole = checkout.read("product/dune.yaml");
    checkout.write("product/dune.yaml", &whole[..whole.find("  - sku: paper").unwrap()]);
    checkout.refuses("compare", "the file may be cut short");

    // A file without a dump's first line cannot tell.
    checkout.write("product/dune.yaml", checkout.read("product/dune.yaml").split_once('\n').unwrap().1);
    checkout.refuses("sync", "--max-deletes 1");
    checkout.refuses("apply --all --yes", "--max-deletes 1");
    checkout.refuses("apply product:* --yes", "--max-deletes 1");
    assert_eq!(checkout.here().rows(PRODUCTS), FILLED);
    checkout.cli.expect(0, "apply --all --yes --max-deletes 1");
    assert_eq!(checkout.here().rows(PRODUCTS)[0], "dune Books Novels 10.00 0 cloth");
}

#[test]
fn a_table_without_a_file_is_not_compared_and_can_be_referenced() {
    let mut checkout = Checkout::shop();
    let categories = checkout.files("data/category");
    ["category", "product"].into_iter().for_each(|folder| checkout.remove(folder));
    checkout.here().run("INSERT INTO category (name) VALUES ('Gifts')");
    let sheet = "name,price,category_id.name,category_id.parent_id.name,category_id.parent_id.parent_id\n\
                 dune,11,Novels,Books,\nemma,20,Gifts,,\nodes,30,,,\n";
    checkout.write("product.csv", sheet);
    checkout.cli.expect(0, "sync");
    let edited = ["dune Books Novels 11.00 0 cloth+paper", "emma Gifts 20.00 0 paper", "odes 30.00 0"];
    assert_eq!(checkout.here().rows(PRODUCTS), edited);
    checkout.write("product.csv", sheet.replace("Gifts", "Toys"));
    checkout.refuses(
        "sync",
        r#"line 3, column "category_id": null, "Toys" is no row of table category in the destination"#,
    );
    checkout.write("product.csv", "name,category_id\ndune,102");
    checkout.refuses("sync", r#""102" is no id of table category in the folder"#);

    // The rows of a child table without a file stay, and so does their parent.
    checkout.write("product.csv", sheet.replace("emma,20,Gifts,,\n", ""));
    checkout.cli.expect(1, "sync --max-deletes 9");
    assert_eq!(checkout.here().rows(PRODUCTS), edited);

    checkout.remove("product.csv");
    checkout.write("variant.csv", "product_id,sku\ndune,cloth\ndune,paper\nemma,paper\nodes,audio");
    checkout.cli.expect(0, "sync");
    assert_eq!(checkout.here().rows(PRODUCTS)[2], "odes 30.00 0 audio");

    // The base has not taken the row that production made meanwhile for the folder's.
    categories.iter().for_each(|(file, text)| checkout.write(&format!("category{file}"), text));
    assert!(checkout.cli.expect(0, "compare category").output.contains("kept"));
}

/// Edits on both sides: a merge, a rename, a conflict, a block, a new row, and the undo of it all.
fn merge_with_production(mut checkout: Checkout) {
    checkout.edit("product/dune.yaml", "name: dune", "name: dune II");
    checkout.edit("product/emma.yaml", "20.00", "21");
    checkout.remove("product/odes.yaml");
    checkout.write(
        "product/ion.yaml",
        "name: ion\ncategory_id: {name: Films, parent_id: }\nvariant:\n- sku: reel",
    );
    checkout.here().run(
        "UPDATE product SET stock = 4 WHERE name = 'dune'; UPDATE product SET price = 15 WHERE name = 'emma';
         INSERT INTO sale SELECT id FROM product WHERE name IN ('dune', 'odes');
         INSERT INTO product (name, updated_at) VALUES ('gift', now())",
    );
    let before = checkout.here().rows(PRODUCTS);
    checkout.cli.expect(1, "compare");
    let statuses = "SELECT label, status FROM syncunit.unit WHERE run_id = (SELECT max(run_id) FROM syncunit.run) ORDER BY 1";
    assert_eq!(
        checkout.here().rows(statuses),
        ["dune II|warning", "emma|blocked", "gift|kept", "ion|ready", "odes|blocked"]
    );
    checkout.cli.expect(0, "settle product:emma --keep there");
    checkout.cli.expect(1, "apply --all --on-blocked skip --max-deletes 1 --yes");
    assert_eq!(
        checkout.here().rows(PRODUCTS),
        [
            "dune II Books Novels 10.00 4 cloth+paper",
            "emma Films Novels 21.00 0 paper",
            "gift 0",
            "ion Films 0 reel",
            "odes 30.00 0"
        ]
    );
    assert_eq!(checkout.here().value("SELECT count(*) FROM sale"), "2");
    let last = checkout.here().value("SELECT max(apply_id) FROM syncunit.apply");
    checkout.cli.expect(0, &format!("undo {last} --yes"));
    assert_eq!(checkout.here().rows(PRODUCTS), before);
}

#[test]
fn a_folder_merges_with_production() {
    merge_with_production(Checkout::shop());
}

#[test]
fn a_folder_merges_where_the_extension_is_installed() {
    if is_command() {
        return syncunit_tests::skip("the extension");
    }
    merge_with_production(Checkout::shop_in(Sides::between(Server::Source, Server::Destination)));
}

#[test]
fn each_folder_has_a_base_of_its_own_and_init_finds_its_tables() {
    let mut checkout = Checkout::new(&format!("{RATE}; CREATE TABLE other (id int PRIMARY KEY)"), "");
    std::fs::remove_file(checkout.cli.folder.join("syncunit.toml")).unwrap();
    checkout.write("rate.csv", "code\na\nb");
    assert!(checkout.cli.expect(0, "init").messages.contains("these entities: rate."));
    checkout.cli.expect(0, "sync");
    checkout.write("../second/rate.csv", "code\nc");
    checkout.cli.expect(1, "sync --from second --max-deletes 9");
    checkout.cli.expect(0, "sync --from ./second/../data/ --max-deletes 9");
    assert_eq!(checkout.here().rows("SELECT code FROM rate ORDER BY 1"), ["a", "b", "c"]);
}
