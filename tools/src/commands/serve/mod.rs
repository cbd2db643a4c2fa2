//! `pivotry serve`

mod api;
mod connections;
mod failure;
mod guard;
mod lanes;
mod limits;
mod page;
mod pictures;
mod posted;
mod reads;
mod searches;
mod writes;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use pivotry::{Index, Schema};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

use self::connections::Signals;
use self::guard::{Access, Guard};
use self::lanes::Lanes;
use self::limits::Limits;
use self::pictures::Thumbnails;
use crate::extraction::Extractors;
use crate::lock;
use crate::output::Output;

const EXAMPLES: &str = "\
Examples:
  pivotry serve album
  pivotry serve shop --port 8080 --allow-writes
  pivotry serve album --host 0.0.0.0 --token-file token.txt";

/// Serve a search page and a JSON API for an index
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Serve {
    /// The index's folder
    index: PathBuf,
    /// The address to listen on; any but a loopback one needs a token
    #[arg(long, value_name = "ADDRESS", default_value_t = Ipv4Addr::LOCALHOST.into())]
    host: IpAddr,
    /// The port to listen on; 0 takes a free one
    #[arg(long, value_name = "N", default_value_t = 7700)]
    port: u16,
    /// Let requests add, change and delete documents
    #[arg(long)]
    allow_writes: bool,
    #[command(flatten)]
    access: Access,
    #[command(flatten)]
    limits: Limits,
}

/// What all requests share.
struct Server {
    index: Index,
    allows_writes: bool,
    limits: Limits,
    lanes: Lanes,
    thumbnails: Thumbnails,
    extractors: Mutex<Arc<Extractors>>,
}

impl Serve {
    pub fn run(self, output: &mut Output) -> Result<()> {
        let guard = Guard::new(self.access, self.host)?;
        let index = Index::inspect(&self.index)?;
        // A damaged index should fail now, and not at the first request.
        index.searcher()?;
        let server = Arc::new(Server {
            index,
            allows_writes: self.allow_writes,
            limits: self.limits,
            lanes: Lanes::new(),
            thumbnails: Thumbnails::new(),
            extractors: Mutex::default(),
        });
        let runtime = Runtime::new().context("cannot start the threads")?;
        let served = runtime.block_on(async {
            let address = SocketAddr::new(self.host, self.port);
            let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
            let mut signals = Signals::new().context("cannot catch signals")?;
            output.line(format_args!("Serving on http://{}/", listener.local_addr()?))?;
            output.flush()?;
            let open = connections::serve(listener, server.clone(), guard, signals.next()).await;
            // A second signal does not wait. The index then holds all of a write or none.
            tokio::select! {
                _ = async { (open.join_all().await, server.lanes.writes.idle().await) } => {}
                () = signals.next() => {}
            }
            Ok(())
        });
        runtime.shutdown_background();
        served
    }
}

impl Server {
    fn extractors(&self, schema: &Schema) -> Arc<Extractors> {
        lock(&self.extractors).follow(schema).clone()
    }
}
