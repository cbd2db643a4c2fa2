//! Who may ask, how much, and how slowly; and how the server stops.

use std::io::{Read, Write};
use std::iter;

use serde_json::json;

use super::client::{Reply, Server};
use crate::sandbox::{Sandbox, hit_keys, points_on_a_line};

const TOKEN: &str = "0123456789abcdef";

#[test]
fn other_sites_are_refused() {
    let sandbox = Sandbox::with_index(&points_on_a_line(3));
    let server = Server::start(&sandbox, "ix --allow-host photos.example");
    assert!(server.address.starts_with("127.0.0.1:"));
    let stats = |headers: &[&str]| server.send("GET /api/stats", headers, "");
    for host in ["localhost", "LOCALHOST:1", "[::1]:8", "photos.example:443"] {
        assert_eq!(
            stats(&[&format!("Host: {host}"), &format!("Origin: https://{host}")]).json()["documents"],
            json!(3)
        );
    }
    for host in ["other.example", "localhost.other.example", "other.example@localhost", "192.0.2.1", ""] {
        assert_eq!(stats(&[&format!("Host: {host}")]).status, 403, "{host}");
    }
    for origin in ["http://other.example", "http://localhost:2", "null"] {
        stats(&["Host: localhost:1", &format!("Origin: {origin}")]).fails(403, "other origins");
    }
    server.send("GET /", &["Host: other.example"], "").fails(403, "--allow-host");
    let page = server.send("GET /", &[], "");
    assert!(
        page.head.contains("default-src 'none'") && page.head.contains("cross-origin-resource-policy: same-origin")
    );
}

#[test]
fn a_token_guards_all_but_the_page() {
    let sandbox = Sandbox::with_index(&points_on_a_line(3));
    sandbox.write("token.txt", format!("{TOKEN}\n"));
    for server in [
        Server::start(&sandbox, &format!("ix --token {TOKEN}")),
        Server::start(&sandbox, "ix --token-file token.txt"),
        Server::spawn(sandbox.command("serve ix --port 0").env("PIVOTRY_TOKEN", TOKEN)),
    ] {
        let stats = |token: &str| server.send("GET /api/stats", &[&format!("Authorization: Bearer {token}")], "");
        assert_eq!(stats(TOKEN).json()["documents"], json!(3));
        for wrong in [&TOKEN[1..], &TOKEN.replace('f', "e"), &format!("{TOKEN}0")] {
            stats(wrong).fails(401, "wrong");
        }
        server.get("picture?key=1").fails(401, "Authorization");
        assert_eq!(server.send("GET /app.js", &[], "").status, 200);
    }
    // With no index, neither could go on to listen.
    for flags in ["--host 0.0.0.0", "--token short"] {
        let refused = sandbox.command(&format!("serve absent {flags}")).env_remove("PIVOTRY_TOKEN").output().unwrap();
        assert!(refused.status.code() == Some(2) && String::from_utf8(refused.stderr).unwrap().contains("token"));
    }
}

#[test]
fn large_bodies_and_slow_clients_are_cut_off() {
    let sandbox = Sandbox::with_index(&points_on_a_line(3));
    let server = Server::start(&sandbox, "ix --max-body 1 --timeout 0.5");
    let (mut silent, mut half_a_head) = (server.open(""), server.open("GET / HTTP/1.1\r\nHo"));
    let half_a_body = server.open(server.head("POST /api/search", &[], 100) + "{");
    Reply::read(half_a_body).fails(408, "in time");
    assert_eq!([silent.read(&mut [0]).unwrap(), half_a_head.read(&mut [0]).unwrap()], [0, 0]);

    let (server, over) = (Server::start(&sandbox, "ix --max-body 1"), (1 << 20) + 1);
    Reply::read(server.open(server.head("POST /api/search", &[], over))).fails(413, "1 MiB");
    let chunked = "POST /api/search HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nTransfer-Encoding: chunked";
    Reply::read(server.open(format!("{chunked}\r\n\r\n{over:x}\r\n{}", " ".repeat(over)))).fails(413, "1 MiB");
    let padded = format!(r#"{{"like": [0]{}}}"#, " ".repeat(1_000_000));
    assert_eq!(hit_keys(&server.post("search", padded).json()), json!([1, 2]));
}

#[test]
fn a_list_may_be_one_value_and_is_read_no_further_than_its_limit() {
    let sandbox = Sandbox::with_index(&points_on_a_line(3));
    let server = Server::start(&sandbox, "ix");
    assert_eq!(hit_keys(&server.post("search", json!({"like": 0, "fields": "name"})).json()), json!([1, 2]));
    server.post("search", format!(r#"{{"like": [{} null]}}"#, "0,".repeat(70_000))).fails(400, "at most 65536");
}

/// It would take minutes.
fn slow_search() -> (Sandbox, String) {
    let vectors = Vec::from_iter((0..20_000).map(|number| [number % 141, number / 141]));
    let question = json!({"near": {"v": vectors}, "match": "sum", "exact": true});
    (Sandbox::with_index(&points_on_a_line(2000)), json!({"searches": vec![question; 20]}).to_string())
}

#[test]
fn slow_searches_hold_up_no_others_and_end_at_the_time_limit() {
    let (sandbox, slow) = slow_search();
    let server = Server::start(&sandbox, "ix --timeout 3600");
    let running = Vec::from_iter(
        iter::repeat_with(|| server.open(server.head("POST /api/batch", &[], slow.len()) + &slow)).take(4),
    );
    assert_eq!(hit_keys(&server.post("search", json!({"like": [0], "k": 1})).json()), json!([1]));
    assert_eq!(server.get("stats").json()["documents"], json!(2000));
    for stream in running {
        stream.set_nonblocking(true).unwrap();
        assert!(stream.peek(&mut [0]).is_err(), "it has been answered already");
    }
    drop(server);
    Server::start(&sandbox, "ix --timeout 0.2").post("batch", slow).fails(504, "limit of 200ms");
}

#[test]
fn a_signal_lets_the_request_under_way_finish() {
    let sandbox = Sandbox::with_index(&points_on_a_line(3));
    for (key, signal) in ["INT", "TERM"].into_iter().enumerate() {
        let (mut server, body) = (Server::start(&sandbox, "ix --allow-writes"), json!({"keys": [key]}).to_string());
        let mut idle = server.open("");
        let mut busy = server.open(server.head("POST /api/delete", &["Expect: 100-continue"], body.len()));
        busy.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
        server.signal(signal);
        assert_eq!(idle.read(&mut [0]).unwrap(), 0);
        busy.write_all(body.as_bytes()).unwrap();
        assert_eq!(Reply::read(busy).json(), json!({"deleted": 1}));
        assert_eq!(server.exit_code(), Some(0));
    }
    assert_eq!(sandbox.keys("search ix --filter *"), json!([2]));
}
