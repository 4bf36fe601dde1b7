//! A link on loopback that counts its bytes, and can be slow, be cut or fall silent.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use crate::Server;

/// The slow link, in each direction.
const BYTES_A_SECOND: f64 = 500_000.0;
const LATENCY: Duration = Duration::from_millis(15);

pub struct Proxy {
    pub server: Server,
    link: Arc<Link>,
}

#[derive(Default)]
struct Link {
    sockets: Mutex<Vec<Weak<TcpStream>>>,
    silent: AtomicBool,
    closed: AtomicBool,
    /// How many more bytes the server may send before the link is cut.
    allowance: AtomicI64,
    bytes: AtomicU64,
    is_slow: bool,
}

impl Proxy {
    pub fn new(target: Server) -> Self {
        Self::start(target, false)
    }

    pub fn slow(target: Server) -> Self {
        Self::start(target, true)
    }

    /// So far, in both directions.
    pub fn bytes(&self) -> u64 {
        self.link.bytes.load(Relaxed)
    }

    fn start(target: Server, is_slow: bool) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Server::At(listener.local_addr().unwrap().port());
        let link = Arc::new(Link { allowance: i64::MAX.into(), is_slow, ..Link::default() });
        let shared = link.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !shared.closed.load(Relaxed)) {
                let Ok(server) = TcpStream::connect(("127.0.0.1", target.port())) else { continue };
                let (client, server) = (Arc::new(client), Arc::new(server));
                for (from, to, counted) in [(client.clone(), server.clone(), false), (server, client, true)] {
                    drop(to.set_nodelay(true));
                    shared.sockets.lock().unwrap().push(Arc::downgrade(&from));
                    let link = shared.clone();
                    std::thread::spawn(move || link.carry(&from, &to, counted));
                }
            }
        });
        Self { server, link }
    }

    /// Ends the open connections.
    pub fn cut(&self) {
        self.link.cut();
    }

    /// The same, once the server has sent this many more bytes.
    pub fn cut_after(&self, bytes: i64) {
        self.link.allowance.store(bytes, Relaxed);
    }

    /// Holds all data back, and keeps the connections open.
    pub fn silence(&self, silent: bool) {
        self.link.silent.store(silent, Relaxed);
    }
}

impl Link {
    fn cut(&self) {
        self.sockets
            .lock()
            .unwrap()
            .drain(..)
            .filter_map(|socket| socket.upgrade())
            .for_each(|socket| drop(socket.shutdown(Shutdown::Both)));
    }

    /// One thread reads and notes when each piece is due, so that the latencies overlap as on a real link.
    fn carry(&self, mut from: &TcpStream, to: &TcpStream, counted: bool) {
        let (queue, pieces) = std::sync::mpsc::sync_channel(64);
        std::thread::scope(|scope| {
            scope.spawn(move || {
                self.deliver(pieces, to, counted);
                [from, to].into_iter().for_each(|socket| drop(socket.shutdown(Shutdown::Both)));
            });
            let (mut buffer, mut sent) =
                (vec![0; if self.is_slow { 4096 } else { 64 * 1024 }], Instant::now());
            while let Ok(size @ 1..) = from.read(&mut buffer) {
                self.bytes.fetch_add(size as u64, Relaxed);
                sent = sent.max(Instant::now()) + Duration::from_secs_f64(size as f64 / BYTES_A_SECOND);
                if queue.send((self.is_slow.then_some(sent + LATENCY), buffer[..size].to_vec())).is_err() {
                    break;
                }
            }
            drop(queue);
        });
    }

    fn deliver(
        &self,
        pieces: std::sync::mpsc::Receiver<(Option<Instant>, Vec<u8>)>,
        mut to: &TcpStream,
        counted: bool,
    ) {
        for (due, piece) in pieces {
            due.into_iter().for_each(|due| std::thread::sleep(due.saturating_duration_since(Instant::now())));
            while self.silent.load(Relaxed) && !self.closed.load(Relaxed) {
                std::thread::sleep(Duration::from_millis(5));
            }
            let size = piece.len() as i64;
            let allowed = if counted { self.allowance.fetch_sub(size, Relaxed) } else { i64::MAX };
            if to.write_all(&piece[..allowed.clamp(0, size) as usize]).is_err() {
                return;
            }
            if allowed <= size {
                return self.allowance.store(i64::MAX, Relaxed);
            }
        }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.link.closed.store(true, Relaxed);
        self.cut();
        // Wakes the listener.
        drop(TcpStream::connect(("127.0.0.1", self.server.port())));
    }
}
