//! A link on loopback that can be cut, or fall silent.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use crate::Server;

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
}

impl Proxy {
    pub fn new(target: Server) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Server::At(listener.local_addr().unwrap().port());
        let link = Arc::new(Link { allowance: i64::MAX.into(), ..Link::default() });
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

    fn carry(&self, mut from: &TcpStream, mut to: &TcpStream, counted: bool) {
        let mut buffer = vec![0; 64 * 1024];
        while let Ok(size @ 1..) = from.read(&mut buffer) {
            while self.silent.load(Relaxed) && !self.closed.load(Relaxed) {
                std::thread::sleep(Duration::from_millis(5));
            }
            let allowed = if counted { self.allowance.fetch_sub(size as i64, Relaxed) } else { i64::MAX };
            if to.write_all(&buffer[..allowed.clamp(0, size as i64) as usize]).is_err() {
                break;
            }
            if allowed <= size as i64 {
                self.allowance.store(i64::MAX, Relaxed);
                break;
            }
        }
        [from, to].into_iter().for_each(|socket| drop(socket.shutdown(Shutdown::Both)));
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
