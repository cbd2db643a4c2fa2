//! A model hub on the loopback address, which serves one folder as `acme/tiny`.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Arc, Mutex};

pub const NAME: &str = "acme/tiny";
pub const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

#[derive(Default)]
pub struct State {
    /// The paths that were asked for.
    pub requests: Vec<String>,
    /// Makes the model private.
    pub token: Option<&'static str>,
    /// Is named in place of the true commit.
    pub commit: Option<&'static str>,
    /// Makes the connection end halfway through the weights.
    pub breaks_off: bool,
}

pub struct MockHub {
    pub endpoint: String,
    pub state: Arc<Mutex<State>>,
}

impl MockHub {
    pub fn start(folder: &Path) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let hub = Self { endpoint: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let (folder, state) = (folder.to_owned(), hub.state.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                answer(&stream.unwrap(), &folder, &mut state.lock().unwrap());
            }
        });
        hub
    }

    /// Those since the last call.
    pub fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }
}

/// As the real hub does, it sends the client on to where the file is. As a mirror does, it names the commit only to HEAD.
fn answer(mut stream: &TcpStream, folder: &Path, state: &mut State) {
    let head = Vec::from_iter(BufReader::new(stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()));
    let path = head[0].split(' ').nth(1).unwrap();
    state.requests.push(path.to_owned());
    let is_allowed = state.token.is_none_or(|token| head.contains(&format!("authorization: Bearer {token}")));
    let asked = ["main", "v2", COMMIT].into_iter().find_map(|at| path.strip_prefix(&format!("/{NAME}/resolve/{at}/")));
    let content = path.strip_prefix("/files/").and_then(|file| fs::read(folder.join(file)).ok());
    let (status, body) = match (asked, content) {
        _ if !is_allowed => ("401 Unauthorized".to_owned(), Vec::new()),
        (Some(file), _) => (format!("307 Temporary Redirect\r\nlocation: /files/{file}"), Vec::new()),
        (_, Some(_)) if head[0].starts_with("HEAD ") => {
            (format!("200 OK\r\nx-repo-commit: {}", state.commit.unwrap_or(COMMIT)), Vec::new())
        }
        (_, Some(content)) => ("200 OK".to_owned(), content),
        _ => ("404 Not Found".to_owned(), Vec::new()),
    };
    let sent = if state.breaks_off && path.ends_with(".safetensors") { body.len() / 2 } else { body.len() };
    let head = format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n", body.len());
    stream.write_all(&[head.as_bytes(), &body[..sent]].concat()).unwrap();
}
