//! Errors as JSON, with their status codes.

use std::fmt::Display;

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use pivotry::Error;
use schemars::JsonSchema;
use serde::Serialize;

use crate::output;

/// A message may quote a value that is as long as the body.
const MAX_MESSAGE_BYTES: usize = 4096;

pub type Outcome<T> = Result<T, Failure>;

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "Error")]
pub struct Failure {
    #[serde(skip)]
    status: StatusCode,
    /// A sentence that gives the cause
    error: String,
}

impl Failure {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, error: message.into() }
    }

    pub fn is_late(&self) -> bool {
        self.status == StatusCode::GATEWAY_TIMEOUT
    }

    /// Says which `place` of the request is at fault.
    pub fn at(self, place: impl Display) -> Self {
        Self { error: format!("{place}: {}", self.error), ..self }
    }
}

impl From<anyhow::Error> for Failure {
    /// What does not come from the engine is a fault in the request.
    fn from(error: anyhow::Error) -> Self {
        let status = error.chain().find_map(|cause| cause.downcast_ref()).map_or(StatusCode::BAD_REQUEST, status_of);
        Self::new(status, format!("{error:#}"))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new(status_of(&error), error.to_string())
    }
}

fn status_of(error: &Error) -> StatusCode {
    match error {
        Error::UnknownField { .. }
        | Error::InvalidKey(_)
        | Error::InvalidDocument(_)
        | Error::UnfitObject { .. }
        | Error::InvalidPicture(_)
        | Error::InvalidSearch(_)
        | Error::InvalidFilter(_)
        | Error::Refused(_) => StatusCode::BAD_REQUEST,
        Error::KeyNotFound(_) => StatusCode::NOT_FOUND,
        Error::Locked(_) => StatusCode::CONFLICT,
        Error::MissingDistance { .. } => StatusCode::NOT_IMPLEMENTED,
        Error::DeadlinePassed(_) => StatusCode::GATEWAY_TIMEOUT,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

impl IntoResponse for Failure {
    fn into_response(mut self) -> Response {
        if self.error.len() > MAX_MESSAGE_BYTES {
            self.error.replace_range(self.error.floor_char_boundary(MAX_MESSAGE_BYTES).., "…");
        }
        if self.status == StatusCode::INTERNAL_SERVER_ERROR {
            output::report("error", &self.error);
        }
        let mut response = (self.status, Json(&self)).into_response();
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
