//! Takes connections, and drops those of slow clients.

use std::convert::Infallible;
use std::io;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::HttpBody;
use axum::http::{HeaderName, HeaderValue, Request};
use axum::response::{IntoResponse, Response};
use axum::serve::Listener;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::interval;

use super::guard::Guard;
use super::{Server, api, page};
use crate::lock;

/// Half of the open files that a process usually may have. Further clients wait.
const MAX_CONNECTIONS: usize = 512;
const MAX_HEAD_BYTES: usize = 64 << 10;
const TIME_BETWEEN_CHECKS: Duration = Duration::from_millis(250);

static ON_EVERY_ANSWER: [(HeaderName, HeaderValue); 3] = [
    (HeaderName::from_static("cache-control"), HeaderValue::from_static("no-store")),
    (HeaderName::from_static("x-content-type-options"), HeaderValue::from_static("nosniff")),
    // Another site's <img> sends no Origin.
    (HeaderName::from_static("cross-origin-resource-policy"), HeaderValue::from_static("same-origin")),
];

struct Site {
    server: Arc<Server>,
    guard: Guard,
    routes: TowerToHyperService<Router>,
}

/// Serves until `stop`, and returns the connections that are still finishing a request.
pub async fn serve(mut listener: TcpListener, server: Arc<Server>, guard: Guard, stop: impl Future) -> JoinSet<()> {
    let routes = TowerToHyperService::new(api::routes().with_state(server.clone()));
    let site = Arc::new(Site { server, guard, routes });
    let (mut open, mut stop) = (JoinSet::new(), pin!(stop));
    // Connections learn of the stop when the sender is dropped.
    let (_running, stopped) = watch::channel(());
    loop {
        tokio::select! {
            // Unlike tokio's own, this `accept` waits out a shortage of files.
            (stream, _) = Listener::accept(&mut listener), if open.len() < MAX_CONNECTIONS => {
                open.spawn(converse(stream, site.clone(), stopped.clone()));
            }
            Some(_) = open.join_next() => {}
            _ = &mut stop => return open,
        }
    }
}

async fn converse(stream: TcpStream, site: Arc<Site>, mut stopped: watch::Receiver<()>) {
    // This fails only for a client that has gone already.
    let _ = stream.set_nodelay(true);
    let (site, limits) = (&*site, &site.server.limits);
    // By when the client must have taken the last answer and sent the next head. Handlers have limits of their own.
    let due = &Mutex::new(Some(limits.due().at));
    let service = service_fn(|request| async move {
        *lock(due) = None;
        let response = site.respond(request).await;
        *lock(due) = Some(Instant::now() + limits.time_for(response.size_hint().lower()));
        Ok::<_, Infallible>(response)
    });
    let connection =
        http1::Builder::new().max_header_size(MAX_HEAD_BYTES).serve_connection(TokioIo::new(stream), service);
    let (mut connection, mut stop) = (pin!(connection), pin!(stopped.changed()));
    let (mut checks, mut is_stopping) = (interval(TIME_BETWEEN_CHECKS), false);
    loop {
        tokio::select! {
            _ = &mut connection => return,
            _ = &mut stop, if !is_stopping => {
                is_stopping = true;
                connection.as_mut().graceful_shutdown();
            }
            _ = checks.tick() => if lock(due).is_some_and(|due| due < Instant::now()) {
                return;
            }
        }
    }
}

impl Site {
    async fn respond(&self, request: Request<Incoming>) -> Response {
        let headers = request.headers();
        // The page holds no data, and has to load before it can ask for the token.
        let check_token = |()| if page::has(request.uri().path()) { Ok(()) } else { self.guard.check_token(headers) };
        let mut response = match self.guard.check_site(headers).and_then(check_token) {
            Ok(()) => self.routes.call(request).await.into_response(),
            Err(failure) => failure.into_response(),
        };
        response.headers_mut().extend(ON_EVERY_ANSWER.iter().cloned());
        response
    }
}

/// The requests to stop.
pub struct Signals {
    #[cfg(unix)]
    caught: [tokio::signal::unix::Signal; 2],
}

#[cfg(unix)]
impl Signals {
    pub fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self { caught: [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?] })
    }

    pub async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.caught;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(not(unix))]
impl Signals {
    pub fn new() -> io::Result<Self> {
        Ok(Self {})
    }

    pub async fn next(&mut self) {
        let _ = tokio::signal::ctrl_c().await;
    }
}
