//! What the screen refuses. `tests/browser` uses it as people do.

use syncunit_tests::{Cli, Cluster, Screen, Server, Sides, certificate, eventually};

use super::{PRODUCTS, shop, shop_at};

const UNCHANGED: &str = "1 Dune 10, 2 Emma 20, 3 Odes 30";
const REVIEW: &str = "/runs/1/picks/1/review";

/// Run 1 has unit 1, which raises a price.
fn signed_in() -> (Sides, Cli, Screen) {
    let (mut sides, cli) = shop();
    sides.source.run("UPDATE product SET price = 11 WHERE id = 1");
    let screen = Screen::start(&cli, "");
    screen.post("/sign-in", &Screen::login(&sides.here.role)).assert(200, "Compare now");
    screen.post("/compare", "entity=").assert(200, "Run 1: 1 change in 1 unit");
    (sides, cli, screen)
}

#[test]
fn nobody_gets_in_by_the_password_of_whoever_has_started_it() {
    let (mut sides, cli) = shop();
    let (screen, role, password) = (Screen::start(&cli, ""), sides.here.role.clone(), Server::password());
    assert!(cli.to.contains(&password));
    for login in [
        format!("user={role}&password="),
        format!("user={role}&password=wrong"),
        format!("user=&password={password}"),
        format!("user={password}&password=x"),
        format!("user={password}+&password=x"),
        format!("user={password}{password}{password}&password=x"),
    ] {
        screen.post("/sign-in", &format!("{login}&next=/")).assert(403, "has not let you in");
        screen.get("/applies").assert(403, "Sign in");
    }
    screen.post("/compare", "entity=").assert(403, "Sign in");

    let stranger = sides.new_role("stranger").role;
    let reply = screen.post("/sign-in", &Screen::login(&stranger).replace("next=/", "next=//127.0.0.1:1"));
    assert_eq!(reply.assert(403, "Your role may not do this").url, format!("{}/", screen.origin));
    screen.post("/compare", "entity=").assert(403, "Your role may not do this");
    assert_eq!(sides.here.value("SELECT count(*) FROM syncunit.run"), "0");

    let reply = screen.post("/sign-in", &Screen::login(&role));
    reply
        .assert(200, "HttpOnly; SameSite=Lax")
        .assert(200, "cache-control: no-store")
        .assert(200, "frame-ancestors 'none'");
    let cookie = reply.text.split("set-cookie: ").nth(1).unwrap().split(';').next().unwrap();
    screen.post("/sign-out", "").assert(403, "Sign in");
    screen.curl("/", &["-b", cookie]).assert(403, "Sign in");
    let messages = screen.stop();
    assert!(
        messages.contains("password authentication failed") && !messages.contains(&password),
        "{messages}"
    );
}

#[test]
fn a_server_that_asks_for_no_password_lets_nobody_in() {
    let cluster = Cluster::new("");
    let (sides, cli) = shop_at(cluster.server);
    let screen = Screen::start(&cli.with_entities(&["product"]), "");
    let trust = "DO $$ BEGIN EXECUTE format('COPY (SELECT %L) TO %L', 'host all all 127.0.0.1/32 trust', current_setting('hba_file')); END $$";
    sides.here.superuser().run(&format!("{trust}; SELECT pg_reload_conf()"));
    eventually("the server trusts all", || {
        screen.post("/sign-in", &Screen::login(&sides.here.role)).status == 403
    });
    screen.post("/sign-in", "user=postgres&password=anything&next=/").assert(403, "has not let you in");
    assert!(screen.stop().contains("without asking for its password"));
}

#[test]
fn the_first_role_to_come_does_not_get_the_source() {
    let (mut sides, cli) = shop_at(Server::Destination);
    cli.write_set_up(
        "[[entities]]\nentity = 'product'\nsource = 'design'\ntables = [{ table_name = 'product' }]",
    );
    let screen = Screen::start(&cli, "");
    screen.post("/sign-in", &Screen::login(&sides.here.role));
    screen.post("/compare", "entity=").assert(409, "Run syncunit compare first");
    assert_eq!(sides.here.value("SELECT to_regnamespace('syncunit') IS NULL"), "t");
}

#[test]
fn forged_requests_and_host_names_are_refused() {
    let (mut sides, _cli, screen) = signed_in();
    let (apply, fields) = screen.get(REVIEW).form("apply");
    for header in [
        "Origin: http://127.0.0.1:1",
        "Origin: null",
        "Sec-Fetch-Site: same-site",
        "Sec-Fetch-Site: cross-site",
    ] {
        assert_eq!(screen.curl(&apply, &["-d", &fields, "-H", header]).status, 403, "{header}");
    }
    assert_eq!(screen.get(&apply).status, 405);
    for host in ["shop.example", "localhost.example", "127.0.0.1.example:80"] {
        screen.curl("/", &["-H", &format!("Host: {host}")]).assert(421, "does not answer to that name");
    }
    screen.get("/runs/1/picks/1-99999999999/review").assert(400, "too many units");
    screen.get("/runs/1/picks/1").assert(400, "ask whoever has sent it");
    screen.get("/runs/7").assert(404, "Compare again");
    assert_eq!(sides.here.value(PRODUCTS), UNCHANGED);
}

#[test]
fn beyond_loopback_it_needs_tls_or_a_proxy() {
    let (sides, cli) = shop();
    for (options, message) in [
        ("--listen 0.0.0.0:0", "needs TLS"),
        ("--url https://shop.example", "needs TLS"),
        ("--listen 0.0.0.0:0 --tls-cert a --tls-key b", "must know its name"),
        ("--url http://shop.example --proxy 127.0.0.1", "no https address"),
        ("--listen 127.0.0.1:0 --tls-cert a --tls-key b", "could not read the certificate"),
    ] {
        assert!(cli.expect(2, &format!("serve {options}")).messages.contains(message), "{options}");
    }
    let proxied = Screen::start(&cli, " --url https://shop.example --proxy 127.0.0.2");
    proxied.curl("/", &["-H", "Host: shop.example"]).assert(403, "only answers its proxy");
    proxied.curl("/", &["--interface", "127.0.0.2", "-H", "Host: shop.example"]).assert(403, "Sign in");
    assert_eq!(proxied.curl("/", &["--interface", "127.0.0.2"]).status, 421);

    let [certificate, key] = certificate().map(|path| path.display().to_string());
    let secure = Screen::start(&cli, &format!(" --tls-cert {certificate} --tls-key {key}"));
    let reply = secure.curl("/sign-in", &["--cacert", &certificate, "-d", &Screen::login(&sides.here.role)]);
    reply.assert(200, "Compare now").assert(200, "__Host-").assert(200, "; Secure");
}

#[test]
fn a_form_that_is_sent_again_applies_nothing() {
    let (mut sides, _cli, screen) = signed_in();
    let [(apply, fields), (other_tab, _)] = [(); 2].map(|()| screen.get(REVIEW).form("apply"));
    let mut writer = sides.here.session();
    writer.run("BEGIN; SELECT FROM product FOR UPDATE");
    for _ in 0..2 {
        screen.curl(&apply, &["-d", &fields]).assert(202, "Applying");
    }
    writer.run("COMMIT");
    screen.post(&apply, &fields).assert(200, "The changes are applied");
    screen.post(&other_tab, &fields).assert(200, "applied already");
    assert_eq!(sides.here.value("SELECT count(*) FROM syncunit.apply"), "1");
    screen.post("/applies/1", "").assert(200, "The apply is undone");
    screen.post(&apply, &fields).assert(200, "undone by 2");
    assert_eq!(sides.here.value(PRODUCTS), UNCHANGED);
}

#[test]
fn nobody_approves_or_applies_a_choice_that_they_have_not_seen() {
    let (mut sides, cli, screen) = signed_in();
    sides.source.run("UPDATE product SET name = 'Dune II' WHERE id = 1");
    sides.here.run("UPDATE product SET price = 12 WHERE id = 1");
    cli.expect(1, "compare");
    cli.expect(0, "settle 2 --keep here");
    let seen = screen.get("/runs/2/picks/2/review");
    cli.expect(0, "settle 2 --keep there");
    for (path, fields) in [seen.form("approve"), seen.form("apply")] {
        screen.post(&path, &fields).assert(409, "since you opened the review");
    }
    assert_eq!(
        sides.here.value("SELECT (SELECT count(*) FROM syncunit.approval), count(*) FROM syncunit.apply"),
        "0|0"
    );
    assert_eq!(sides.here.value(PRODUCTS), "1 Dune 12, 2 Emma 20, 3 Odes 30");
}

#[test]
fn a_unit_that_the_review_has_left_out_is_not_applied() {
    let (mut sides, cli, screen) = signed_in();
    sides.source.run("UPDATE product SET price = price + 1 WHERE id > 1");
    cli.expect(1, "compare");
    cli.expect(0, "apply 2 --yes");
    let (apply, fields) = screen.get("/runs/2/picks/2-3/review").assert(200, "Left out").form("apply");
    cli.expect(0, "undo 1 --yes");
    screen.post(&apply, &fields).assert(409, "since you opened the review");
    assert_eq!(sides.here.value(PRODUCTS), UNCHANGED);

    cli.expect(0, "apply 2 --yes");
    sides.here.run("DELETE FROM product WHERE id = 1");
    let (apply, fields) = screen.get("/runs/2/picks/2-3/review").form("apply");
    screen.post(&apply, &fields).assert(200, "The changes are applied");
    assert_eq!(sides.here.value(PRODUCTS), "2 Emma 21, 3 Odes 30");
}

#[test]
fn the_mailed_page_gives_verbs_where_there_is_no_extension() {
    let (mut sides, cli) = shop();
    sides.source.run("UPDATE product SET price = 11 WHERE id = 1");
    sides.here.run("UPDATE product SET price = 12 WHERE id = 1");
    cli.expect(1, "compare");
    let page = cli.expect(0, "report").output;
    assert!(
        page.contains("<code>syncunit settle 1 --keep there</code>") && !page.contains("syncunit_settle")
    );
}
