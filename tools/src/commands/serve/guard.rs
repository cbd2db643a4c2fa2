//! Who may ask.

use std::net::IpAddr;
use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use subtle::ConstantTimeEq;

use super::failure::{Failure, Outcome};
use crate::arguments::WrongCall;

const TOKEN_VARIABLE: &str = "PIVOTRY_TOKEN";
/// Guesses are not rationed, so a token must be too long to guess.
const MIN_TOKEN_LENGTH: usize = 16;

#[derive(clap::Args)]
pub struct Access {
    /// A secret that every request for data must bring [default: $PIVOTRY_TOKEN, if it is set]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    token: Option<String>,
    /// The same from a file, which keeps it out of the list of processes
    #[arg(long, value_name = "FILE", conflicts_with = "token")]
    token_file: Option<PathBuf>,
    /// A name by which clients reach this machine, beside localhost; may repeat
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<Authority>,
}

pub struct Guard {
    token: Option<String>,
    names: Vec<Authority>,
    is_loopback: bool,
}

impl Guard {
    pub fn new(access: Access, address: IpAddr) -> Result<Self> {
        let token = match &access.token_file {
            Some(path) => Some(fs::read_to_string(path).with_context(|| path.display().to_string())?.trim().to_owned()),
            None => access.token.or_else(|| Some(env::var_os(TOKEN_VARIABLE)?.to_string_lossy().into_owned())),
        };
        let is_loopback = address.is_loopback();
        match &token {
            Some(token) if token.len() < MIN_TOKEN_LENGTH || !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
                bail!(WrongCall(format!("a token has at least {MIN_TOKEN_LENGTH} characters of ASCII, and no spaces")))
            }
            None if !is_loopback => bail!(WrongCall(format!(
                "other machines can reach {address}, so it needs a token: give --token-file or --token, or set {TOKEN_VARIABLE}"
            ))),
            _ => Ok(Self { token, names: access.allow_host, is_loopback }),
        }
    }

    /// Keeps other sites' pages out, whether they ask across origins or point a name of theirs at this machine.
    pub fn check_site(&self, headers: &HeaderMap) -> Outcome<()> {
        let refuse = |cause: String| Err(Failure::new(StatusCode::FORBIDDEN, cause));
        let host = headers.get(header::HOST).map(HeaderValue::as_bytes).and_then(|host| Authority::try_from(host).ok());
        let Some(host) = host.filter(|host| !host.as_str().contains('@')) else {
            return refuse("the Host header is missing or malformed".to_owned());
        };
        if !self.answers_to(host.host()) {
            return refuse(format!("this server does not answer to the name {:?}; see --allow-host", host.host()));
        }
        let is_own = |origin: &HeaderValue| {
            let site = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
            matches!(site, Some(("http" | "https", site)) if host == site)
        };
        if headers.get_all(header::ORIGIN).iter().all(is_own) {
            return Ok(());
        }
        refuse("pages from other origins may not use this server".to_owned())
    }

    pub fn check_token(&self, headers: &HeaderMap) -> Outcome<()> {
        let Some(token) = &self.token else { return Ok(()) };
        let given = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let cause = match given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
            Some((_, given)) if given.trim().as_bytes().ct_eq(token.as_bytes()).into() => return Ok(()),
            Some(_) => "the token is wrong",
            None => "this server needs the header `Authorization: Bearer TOKEN`",
        };
        Err(Failure::new(StatusCode::UNAUTHORIZED, cause))
    }

    /// No other site can make an address its name. The port is not compared, since a tunnel may change it.
    fn answers_to(&self, name: &str) -> bool {
        let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
        address.is_ok_and(|address| address.is_loopback() || !self.is_loopback)
            || name.eq_ignore_ascii_case("localhost")
            || self.names.iter().any(|allowed| allowed.host().eq_ignore_ascii_case(name))
    }
}
