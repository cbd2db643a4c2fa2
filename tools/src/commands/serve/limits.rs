//! How much a request may ask for.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use axum::http::StatusCode;

use super::failure::{Failure, Outcome};
use crate::commands::search::Question;

/// How many pages of the largest size the list of a search may be read to.
const PAGES: usize = 10;
/// For each list of names or keys in a search.
const NAMES: usize = 256;
/// The least rate at which a client must send a body or take an answer, once the timeout is used up.
const BYTES_A_SECOND: f64 = 100_000.0;

#[derive(clap::Args)]
pub struct Limits {
    /// The most hits that a search may ask for
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(100..=100_000))]
    max_k: u32,
    /// The largest body of a request, in MiB
    #[arg(long, value_name = "MIB", default_value_t = 32, value_parser = clap::value_parser!(u16).range(1..=1024))]
    max_body: u16,
    /// How long a search or a batch may take, and a client may stay silent
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = parse_timeout)]
    timeout: Duration,
}

impl Limits {
    pub fn hits(&self) -> usize {
        self.max_k as usize
    }

    /// How far down the list a search may go.
    pub fn depth(&self) -> usize {
        self.hits() * PAGES
    }

    pub fn body_bytes(&self) -> usize {
        usize::from(self.max_body) << 20
    }

    /// When work that starts now must be done.
    pub fn due(&self) -> Due {
        Due::after(self.timeout)
    }

    /// How long a client may take to send or receive so many bytes.
    pub fn time_for(&self, bytes: u64) -> Duration {
        self.timeout + Duration::from_secs_f64(bytes as f64 / BYTES_A_SECOND)
    }

    pub fn check(&self, question: &Question) -> Result<()> {
        let bounds = [
            ("`k`", question.k.unwrap_or(0), self.hits()),
            ("`offset` + `k`", question.offset.saturating_add(question.limit().unwrap_or(0)), self.depth()),
            ("`candidates`", question.candidates(), self.depth()),
            ("`votes`", question.votes(), self.hits()),
            ("`facet_values`", question.facet_values(), self.hits()),
            ("the number of keys in `like` and `dislike`", question.like.len() + question.dislike.len(), NAMES),
            ("the length of `near`", question.near.len(), NAMES),
            ("the length of `like_field`", question.like_field.len(), NAMES),
            ("the length of `text_fields`", question.text_fields.len(), NAMES),
            ("the length of `weight`", question.weight.len(), NAMES),
            ("the length of `facet`", question.facet.len(), NAMES),
            ("the length of `fields`", question.fields.as_ref().map_or(0, Vec::len), NAMES),
        ];
        for (what, asked, most) in bounds {
            ensure!(asked <= most, "{what} is {asked}, but this server allows at most {most}");
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub struct Due {
    pub at: Instant,
    allowed: Duration,
}

impl Due {
    pub fn after(allowed: Duration) -> Self {
        Self { at: Instant::now() + allowed, allowed }
    }

    pub fn time_left(self) -> Outcome<Duration> {
        self.at.checked_duration_since(Instant::now()).ok_or_else(|| self.missed())
    }

    pub fn missed(self) -> Failure {
        Failure::new(
            StatusCode::GATEWAY_TIMEOUT,
            format!("this takes longer than the server's limit of {:?}", self.allowed),
        )
    }
}

fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|&seconds| seconds > 0.0 && seconds <= 86_400.0);
    seconds.map(Duration::from_secs_f64).ok_or("expected a number of seconds above 0, and at most a day")
}
