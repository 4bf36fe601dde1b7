//! Linked files against `rsync --fsync` to a daemon on loopback.

use std::process::{Command, Stdio};
use std::time::Instant;

use syncunit_tests::{Folder, Server, Sides, eventually, free_port, succeed};

use crate::measure::{medians, private_memory};

/// Of bytes that do not pack, as those of pictures.
fn fill(folder: &Folder, count: u32, size: u64) {
    for n in 1..=count {
        let file = std::fs::File::create(folder.0.join(format!("{n}.jpg"))).unwrap();
        succeed(Command::new("head").args(["-c", &size.to_string(), "/dev/urandom"]).stdout(file));
    }
}

pub fn copies() {
    for (count, size) in [(1000, 100_000), (1, 1_000_000_000)] {
        let mut sides = Sides::between(Server::Source, Server::Destination);
        sides.install_at_source();
        let [there, here] = Folder::pair(&mut sides);
        fill(&there, count, size);
        sides.both("CREATE TABLE product (id int PRIMARY KEY, picture text)");
        sides
            .source
            .run(&format!("INSERT INTO product SELECT n, n || '.jpg' FROM generate_series(1, {count}) n"));
        sides.register_all();
        sides.here.run(&format!(
            "SELECT syncunit_link_files('product', 'product', 'picture'), syncunit_map_files('product', '', '', '{there}', '{here}')"
        ));

        let (settings, port) = (Folder::create(), free_port());
        settings.write(
            "rsyncd.conf",
            format!("use chroot = no\naddress = 127.0.0.1\nport = {port}\n[files]\npath = {there}\n"),
        );
        let mut daemon = Command::new("rsync");
        let daemon = daemon.args(["--daemon", "--no-detach", &format!("--config={settings}/rsyncd.conf")]);
        let mut daemon = daemon.stdin(Stdio::null()).spawn().unwrap();
        eventually("rsync listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());

        let [ours, theirs, memory] = medians(|| {
            let timed = |work: &mut dyn FnMut()| {
                succeed(&mut Command::new("sync"));
                let start = Instant::now();
                work();
                start.elapsed().as_secs_f64()
            };
            let mut memory = 0.0;
            let ours =
                timed(&mut || memory = private_memory(&mut sides.here, "SELECT syncunit_sync('product')"));
            succeed(Command::new("diff").args(["-r", "-x", ".syncunit"]).args([&there.0, &here.0]));
            sides.here.run("DELETE FROM product; SELECT syncunit_purge(0, '0')");
            sides.let_source_win();
            assert_eq!(here.files(), [""; 0]);
            let (copy, from) = (Folder::create(), format!("rsync://127.0.0.1:{port}/files/"));
            [
                ours,
                timed(&mut || succeed(Command::new("rsync").args(["-rpt", "--fsync", &from]).arg(&copy.0))),
                memory,
            ]
        });
        daemon.kill().and_then(|()| daemon.wait()).unwrap();
        println!(
            "{count} of {size} bytes: {ours:.2} s and {memory:.0} MB, rsync {theirs:.2} s: {:.2} times as long",
            ours / theirs
        );
    }
}
