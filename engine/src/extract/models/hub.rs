//! Fetches files from a model hub, into a cache with the layout that the hub's Python client uses.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use ureq::config::RedirectAuthHeaders;
use ureq::http::{Method, Request, Response};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::{CONFIG, Cause};
use crate::error::at_path;

/// How long a hub may be silent.
const PATIENCE: Duration = Duration::from_secs(60);

/// Where models come from, and where they are kept.
#[derive(Clone)]
pub struct Hub {
    /// Its address, such as `https://huggingface.co`.
    pub endpoint: String,
    /// The folder that keeps what was fetched. A model that is in it needs no network.
    pub cache: PathBuf,
    /// For private models. A redirect to another host does not get it.
    pub token: Option<String>,
    /// Whether to refuse a model that is not cached.
    pub offline: bool,
}

impl Hub {
    /// Hugging Face's hub, as `HF_ENDPOINT`, `HF_HUB_CACHE` or `HF_HOME`, `HF_TOKEN` and `HF_HUB_OFFLINE` set it.
    pub fn from_env() -> Self {
        let text = |name| env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        let path = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let caches = || path("XDG_CACHE_HOME").unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".cache"));
        let home = || path("HF_HOME").unwrap_or_else(|| caches().join("huggingface"));
        let is_yes = |value: String| ["1", "on", "true", "yes"].iter().any(|yes| value.eq_ignore_ascii_case(yes));
        Self {
            endpoint: text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned()),
            cache: path("HF_HUB_CACHE").unwrap_or_else(|| home().join("hub")),
            token: text("HF_TOKEN"),
            offline: text("HF_HUB_OFFLINE").is_some_and(is_yes),
        }
    }

    /// `None` if the hub has no such file.
    fn ask(
        &self,
        method: Method,
        repository: &str,
        revision: &str,
        file: &str,
    ) -> Result<Option<Response<Body>>, Cause> {
        if self.offline {
            return Err(format!("its {file} is not in {}, and HF_HUB_OFFLINE is set", self.cache.display()).into());
        }
        let url = format!("{}/{repository}/resolve/{revision}/{file}", self.endpoint.trim_end_matches('/'));
        let mut request = Request::builder().method(method).uri(&url);
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let cause = match agent().run(request.body(())?) {
            Ok(response) if response.status() == 200 => return Ok(Some(response)),
            Err(ureq::Error::StatusCode(404)) => return Ok(None),
            Err(ureq::Error::StatusCode(status @ (401 | 403))) => {
                format!("the hub answers {status}; check the name, and set HF_TOKEN if the model is private")
            }
            Ok(response) => format!("the hub answers {}", response.status()),
            Err(error) => error.to_string(),
        };
        Err(format!("cannot fetch {url}: {cause}").into())
    }
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but the other provider is a far larger C build")]
fn agent() -> Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("pivotry/", env!("CARGO_PKG_VERSION")))
        .redirect_auth_headers(RedirectAuthHeaders::SameHost)
        .timeout_connect(Some(PATIENCE))
        .timeout_per_read(Some(PATIENCE))
        .build()
        .new_agent()
}

/// One commit of a model, so that its files belong together.
pub(super) struct Snapshot<'a> {
    hub: &'a Hub,
    repository: String,
    folder: PathBuf,
    commit: String,
}

impl<'a> Snapshot<'a> {
    /// A revision keeps the commit that it had when it was first fetched.
    pub fn open(hub: &'a Hub, name: &str) -> Result<Self, Cause> {
        let (repository, revision) = name.split_once('@').unwrap_or((name, "main"));
        let (owner, model) = repository.split_once('/').unwrap_or_default();
        if ![owner, model, revision].into_iter().all(is_plain_name) {
            return Err("it is neither a folder nor a name on a model hub, which has the form OWNER/NAME".into());
        }
        let folder = hub.cache.join(format!("models--{owner}--{model}"));
        let reference = folder.join("refs").join(revision);
        let known = [revision.to_owned(), fs::read_to_string(&reference).unwrap_or_default()];
        let snapshot = |commit| Self { hub, repository: repository.to_owned(), folder: folder.clone(), commit };
        if let Some(commit) = known.into_iter().find(|text| is_commit(text)) {
            return Ok(snapshot(commit));
        }
        let unknown = || format!("it is neither a folder nor a model with a {CONFIG} on {}", hub.endpoint);
        // Mirrors name the commit only in answer to HEAD, which is how the Python client asks.
        let response = hub.ask(Method::HEAD, repository, revision, CONFIG)?.ok_or_else(unknown)?;
        let commit = response.headers().get("x-repo-commit").and_then(|value| value.to_str().ok());
        let commit = commit.filter(|text| is_commit(text));
        let snapshot = snapshot(commit.ok_or_else(|| format!("{} does not name its commit", hub.endpoint))?.to_owned());
        store(&reference, snapshot.commit.as_bytes())?;
        Ok(snapshot)
    }

    /// The file's place in the cache, which is empty if the model has no such file.
    pub fn fetch(&self, file: &str, most_bytes: u64) -> Result<PathBuf, Cause> {
        let (path, absence) = (self.path("snapshots", file), self.path(".no_exist", file));
        if !path.exists() && !absence.exists() {
            match self.hub.ask(Method::GET, &self.repository, &self.commit, file)? {
                Some(response) => self.keep(file, response, most_bytes)?,
                None => store(&absence, io::empty())?,
            }
        }
        Ok(path)
    }

    fn keep(&self, file: &str, response: Response<Body>, most_bytes: u64) -> Result<(), Cause> {
        if response.body().content_length().is_some_and(|bytes| bytes > most_bytes) {
            return Err(format!("its {file} has over {} MiB", most_bytes >> 20).into());
        }
        let content = response.into_body().into_with_config().limit(most_bytes).reader();
        Ok(store(&self.path("snapshots", file), content).map_err(|error| format!("cannot fetch {file}: {error}"))?)
    }

    fn path(&self, shelf: &str, file: &str) -> PathBuf {
        self.folder.join(shelf).join(&self.commit).join(file)
    }
}

/// The file appears whole or not at all.
fn store(path: &Path, mut content: impl Read) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).map_err(at_path(folder))?;
    // A temporary file's usual permissions would keep other users out of a shared cache.
    let mut draft =
        tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path)).map_err(at_path(folder))?;
    io::copy(&mut content, &mut draft)?;
    draft.as_file().sync_all().map_err(at_path(path))?;
    draft.persist(path).map(drop).map_err(|failure| at_path(path)(failure.error))
}

/// Whether this is one step of a path or an address, and no more. The cache joins names by two hyphens.
pub(super) fn is_plain_name(name: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    (1..=96).contains(&name.len())
        && name.bytes().all(is_plain)
        && name.trim_matches(['.', '-']) == name
        && !name.contains("--")
}

fn is_commit(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
