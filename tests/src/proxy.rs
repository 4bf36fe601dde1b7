//! A link on loopback that counts its bytes, and can be slow, be cut or fall silent.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use crate::Server;

/// Bytes a second and the latency, in each direction.
type Pace = (f64, Duration);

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
    pace: Option<Pace>,
}

impl Proxy {
    pub fn new(target: Server) -> Self {
        Self::start(target, None)
    }

    pub fn slow(target: Server) -> Self {
        Self::start(target, Some((500_000.0, Duration::from_millis(15))))
    }

    /// A round trip takes 30 ms, at 1 Gbit/s.
    pub fn far(target: Server) -> Self {
        Self::start(target, Some((125e6, Duration::from_millis(15))))
    }

    /// 56 kbit/s, of which a tenth is left to the headers of TCP and the line.
    pub fn modem(target: Server) -> Self {
        Self::start(target, Some((6_300.0, Duration::from_millis(100))))
    }

    /// So far, in both directions.
    pub fn bytes(&self) -> u64 {
        self.link.bytes.load(Relaxed)
    }

    fn start(target: Server, pace: Option<Pace>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Server::At(listener.local_addr().unwrap().port());
        let link = Arc::new(Link { allowance: i64::MAX.into(), pace, ..Link::default() });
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
        let (queue, pieces) =
            std::sync::mpsc::sync_channel(if self.pace.is_some_and(|pace| pace.0 > 1e6) { 1024 } else { 64 });
        std::thread::scope(|scope| {
            scope.spawn(move || {
                self.deliver(pieces, to, counted);
                [from, to].into_iter().for_each(|socket| drop(socket.shutdown(Shutdown::Both)));
            });
            let (mut buffer, mut sent) =
                (vec![0; if self.pace.is_some() { 4096 } else { 64 * 1024 }], Instant::now());
            while let Ok(size @ 1..) = from.read(&mut buffer) {
                self.bytes.fetch_add(size as u64, Relaxed);
                let due = self.pace.map(|(bytes_a_second, latency)| {
                    sent = sent.max(Instant::now()) + Duration::from_secs_f64(size as f64 / bytes_a_second);
                    sent + latency
                });
                if queue.send((due, buffer[..size].to_vec())).is_err() {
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
