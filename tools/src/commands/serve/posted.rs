//! The body of a request, read within the limits.

use std::marker::PhantomData;

use anyhow::anyhow;
use axum::body::{Body, Bytes, HttpBody, to_bytes};
use axum::http::StatusCode;
use http_body_util::LengthLimitError;
use serde::de::DeserializeOwned;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use super::Server;
use super::failure::{Failure, Outcome};

/// Parsing this much takes well under a millisecond.
const SMALL_BYTES: u64 = 64 << 10;

/// The JSON of a `T`. The handler chooses the thread that parses it.
pub struct Posted<T> {
    json: Bytes,
    upload: Option<OwnedSemaphorePermit>,
    content: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> Posted<T> {
    pub async fn read(server: &Server, body: Body) -> Outcome<Self> {
        let (limits, size) = (&server.limits, body.size_hint());
        let most = limits.body_bytes();
        let too_large = || {
            Failure::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("a body has at most {} MiB; see --max-body", most >> 20),
            )
        };
        if size.lower() > most as u64 {
            return Err(too_large());
        }
        let bytes = size.upper().unwrap_or(most as u64);
        let upload = if bytes > SMALL_BYTES { Some(server.lanes.uploads.enter(limits.due()).await?) } else { None };
        match timeout(limits.time_for(size.lower()), to_bytes(body, most)).await {
            Ok(Ok(json)) => Ok(Self { json, upload, content: PhantomData }),
            Ok(Err(error)) if std::error::Error::source(&error).is_some_and(|cause| cause.is::<LengthLimitError>()) => {
                Err(too_large())
            }
            Ok(Err(error)) => Err(anyhow!("cannot read the body: {error}").into()),
            Err(_) => Err(Failure::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time")),
        }
    }

    pub fn is_small(&self) -> bool {
        self.upload.is_none()
    }

    pub fn parse(&self) -> Outcome<T> {
        let refuse = |cause: String| Failure::new(StatusCode::BAD_REQUEST, cause);
        // serde would take an array as the settings in their order.
        if !self.json.trim_ascii_start().starts_with(b"{") {
            return Err(refuse("the body must be a JSON object".to_owned()));
        }
        let mut parser = serde_json::Deserializer::from_slice(&self.json);
        let content = serde_path_to_error::deserialize(&mut parser).map_err(|error| refuse(error.to_string()))?;
        parser.end().map(|()| content).map_err(|error| refuse(error.to_string()))
    }
}
