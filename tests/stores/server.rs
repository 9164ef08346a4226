//! An HTTP server on loopback, which answers as its test says and remembers what it was asked.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

#[derive(Clone, Debug)]
pub struct Request {
    pub is_head: bool,
    /// With its query.
    pub path: String,
    /// By their names in lower case.
    pub headers: HashMap<String, String>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }
}

pub struct Reply {
    status: u16,
    headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
    /// It is called before each 64 KiB of the body.
    pub pace: fn(),
}

impl Reply {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        let body = body.into();
        Self {
            status,
            headers: vec![("content-length", body.len().to_string())],
            body,
            pace: || {},
        }
    }

    /// The range of `file` that was asked for, or all of it.
    pub fn range(request: &Request, file: &[u8]) -> Self {
        let Some(range) = request.header("range") else { return Self::new(200, file) };
        let (first, last) = range["bytes=".len()..].split_once('-').unwrap();
        let (first, end) = (first.parse().unwrap(), last.parse::<usize>().unwrap() + 1);
        let (len, end) = (file.len(), end.min(file.len()));
        match file.get(first..end).filter(|part| !part.is_empty()) {
            Some(part) => Self::new(206, part)
                .with("content-range", format!("bytes {first}-{}/{len}", end - 1)),
            None => Self::new(416, "").with("content-range", format!("bytes */{len}")),
        }
    }

    pub fn with(self, name: &'static str, value: impl ToString) -> Self {
        let mut reply = self.without(name);
        reply.headers.push((name, value.to_string()));
        reply
    }

    pub fn without(mut self, name: &str) -> Self {
        self.headers.retain(|(own, _)| *own != name);
        self
    }
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// It runs until the process ends.
    pub fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = requests.clone();
        let answer = Arc::new(move |request: &Request| {
            log.lock().unwrap().push(request.clone());
            answer(request)
        });
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let answer = answer.clone();
                thread::spawn(move || serve(stream, &*answer));
            }
        });
        Self { url, requests }
    }

    /// The requests since the last call.
    pub fn requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

fn serve(mut stream: TcpStream, answer: &impl Fn(&Request) -> Reply) -> io::Result<()> {
    let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let Some(first) = lines.next() else { return Ok(()) };
    let headers = lines.take_while(|line| !line.is_empty()).map(|line| {
        let (name, value) = line.split_once(':').unwrap();
        (name.to_lowercase(), value.trim().to_owned())
    });
    let path = first.split(' ').nth(1).unwrap().to_owned();
    let is_head = first.starts_with("HEAD");
    let reply = answer(&Request { is_head, path, headers: headers.collect() });
    let mut head = format!("HTTP/1.1 {} -\r\nconnection: close\r\n", reply.status);
    for (name, value) in reply.headers {
        head += &format!("{name}: {value}\r\n");
    }
    let body = if is_head { &[][..] } else { &reply.body };
    for piece in [head.as_bytes(), b"\r\n", body].concat().chunks(64 << 10) {
        (reply.pace)();
        stream.write_all(piece)?;
    }
    Ok(())
}
