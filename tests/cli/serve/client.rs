//! A server on a free port, and plain HTTP to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::sandbox::Sandbox;

pub struct Server {
    process: Child,
    pub address: String,
}

pub struct Reply {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: Vec<u8>,
}

impl Server {
    pub fn start(sandbox: &Sandbox, arguments: &str) -> Self {
        Self::spawn(sandbox.command(&format!("serve {arguments} --port 0")).env_remove("PIVOTRY_TOKEN"))
    }

    pub fn spawn(command: &mut Command) -> Self {
        let (mut process, mut line) = (command.stdout(Stdio::piped()).spawn().unwrap(), String::new());
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let mut server = Self { process, address: String::new() };
        server.address = line.strip_prefix("Serving on http://").unwrap().strip_suffix("/\n").unwrap().to_owned();
        server
    }

    /// Sends some bytes, and leaves the connection open.
    pub fn open(&self, bytes: impl AsRef<[u8]>) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream.write_all(bytes.as_ref()).unwrap();
        stream
    }

    /// The head of a last request. The `headers` may replace Host.
    pub fn head(&self, request: &str, headers: &[&str], length: usize) -> String {
        let host = format!("Host: {}", self.address);
        let host = (!headers.iter().any(|header| header.starts_with("Host:"))).then_some(&*host);
        let headers = String::from_iter(headers.iter().copied().chain(host).flat_map(|header| [header, "\r\n"]));
        format!("{request} HTTP/1.1\r\n{headers}Connection: close\r\nContent-Length: {length}\r\n\r\n")
    }

    pub fn send(&self, request: &str, headers: &[&str], body: &str) -> Reply {
        Reply::read(self.open(self.head(request, headers, body.len()) + body))
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send(&format!("GET /api/{path}"), &[], "")
    }

    pub fn post(&self, path: &str, body: impl ToString) -> Reply {
        self.send(&format!("POST /api/{path}"), &[], &body.to_string())
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.process.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        self.process.wait().unwrap().code()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

impl Reply {
    pub fn read(mut stream: TcpStream) -> Self {
        let mut bytes = Vec::new();
        // A server that has left a body unread may reset the connection after its answer.
        let ending = stream.read_to_end(&mut bytes);
        let end = bytes.array_windows().position(|four| four == b"\r\n\r\n").unwrap_or_else(|| panic!("{ending:?}"));
        let head = str::from_utf8(&bytes[..end]).unwrap().to_lowercase();
        Self { status: head[9..12].parse().unwrap(), head, body: bytes.split_off(end + 4) }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{}", String::from_utf8_lossy(&self.body));
        serde_json::from_slice(&self.body).unwrap()
    }

    /// Expects this status, and an error in JSON that has the `words`.
    #[track_caller]
    pub fn fails(&self, status: u16, words: &str) {
        let body: Value = serde_json::from_slice(&self.body).unwrap();
        assert!(self.status == status && body["error"].as_str().unwrap().contains(words), "{}: {body}", self.status);
        assert!(self.head.contains("content-type: application/json"));
    }
}
