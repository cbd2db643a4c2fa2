//! The routes, and their OpenAPI description, which comes from the types that the handlers take and give.

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::{Query, State};
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::IntoResponse;
use axum::{Json, Router, routing};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::failure::{Failure, Outcome};
use super::posted::Posted;
use super::{Server, page, pictures, reads, searches, writes};
use crate::commands::search::Spelling;

pub fn routes() -> Router<Arc<Server>> {
    let api = Api::new()
        .post("search", "Find documents by similarity, words and a filter, in any combination", searches::search)
        .post("batch", "Answer several searches, in order and on one commit", searches::batch)
        .get("get", "A document, with its objects", reads::get)
        .get("picture", "A page of a document's pictures, as JPEG", pictures::picture)
        .get("stats", "The index's counts, fields and segments", reads::stats)
        .get("about", "What the index can be searched by, and this server's limits", reads::about)
        .post("upsert", "Add or replace documents in one commit; needs --allow-writes", writes::upsert)
        .post("update", "Change only the given fields in one commit; needs --allow-writes", writes::update)
        .post("delete", "Delete documents in one commit; needs --allow-writes", writes::delete);
    api.described()
        .merge(page::routes())
        .fallback(async |uri: Uri| {
            Failure::new(StatusCode::NOT_FOUND, format!("there is nothing at {}; see /api/openapi.json", uri.path()))
        })
        .method_not_allowed_fallback(async |method: Method, uri: Uri| {
            Failure::new(StatusCode::METHOD_NOT_ALLOWED, format!("{} does not take {method}", uri.path()))
        })
}

pub trait Reply: IntoResponse {
    /// Its schema under its media type.
    fn content(schemas: &mut SchemaGenerator) -> Value;
}

impl<T: Serialize + JsonSchema> Reply for Json<T> {
    fn content(schemas: &mut SchemaGenerator) -> Value {
        json_content::<T>(schemas)
    }
}

fn json_content<T: JsonSchema>(schemas: &mut SchemaGenerator) -> Value {
    json!({"application/json": {"schema": schemas.subschema_for::<T>()}})
}

struct Api {
    routes: Router<Arc<Server>>,
    paths: Map<String, Value>,
    taken: SchemaGenerator,
    given: SchemaGenerator,
}

impl Api {
    fn new() -> Self {
        let mut settings = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(respell_help));
        settings.definitions_path = "/components/schemas".into();
        let (taken, given) = (settings.clone().into_generator(), settings.for_serialize().into_generator());
        Self { routes: Router::new(), paths: Map::new(), taken, given }
    }

    fn post<In, Out, Done>(mut self, name: &str, summary: &str, handler: fn(Arc<Server>, Posted<In>) -> Done) -> Self
    where
        In: DeserializeOwned + JsonSchema + 'static,
        Out: Reply + 'static,
        Done: Future<Output = Outcome<Out>> + Send + 'static,
    {
        let route = routing::post(move |State(server): State<Arc<Server>>, body: Body| async move {
            let posted = Posted::read(&server, body).await?;
            handler(server, posted).await
        });
        let body = json!({"required": true, "content": json_content::<In>(&mut self.taken)});
        self.add::<Out>(name, route, "post", json!({"summary": summary, "requestBody": body}))
    }

    fn get<In, Out, Done>(mut self, name: &str, summary: &str, handler: fn(Arc<Server>, In) -> Done) -> Self
    where
        In: DeserializeOwned + JsonSchema + Send + 'static,
        Out: Reply + 'static,
        Done: Future<Output = Outcome<Out>> + Send + 'static,
    {
        let route = routing::get(move |State(server): State<Arc<Server>>, uri: Uri| async move {
            let query = Query::try_from_uri(&uri).map_err(|error| Failure::new(error.status(), error.body_text()))?;
            handler(server, query.0).await
        });
        let schema = In::json_schema(&mut self.taken).to_value();
        let parameters = schema["properties"].as_object().into_iter().flatten().map(|(name, property)| {
            let required = schema["required"].as_array().is_some_and(|names| names.iter().any(|each| each == name));
            json!({"name": name, "in": "query", "required": required, "schema": property})
        });
        self.add::<Out>(name, route, "get", json!({"summary": summary, "parameters": Vec::from_iter(parameters)}))
    }

    fn add<Out: Reply>(
        mut self,
        name: &str,
        route: routing::MethodRouter<Arc<Server>>,
        method: &str,
        mut operation: Value,
    ) -> Self {
        operation["operationId"] = name.into();
        operation["responses"] = json!({
            "200": {"description": "Done", "content": Out::content(&mut self.given)},
            "default": {"description": "Refused or failed", "content": json_content::<Failure>(&mut self.given)},
        });
        let path = format!("/api/{name}");
        self.routes = self.routes.route(&path, route);
        self.paths.insert(path, json!({method: operation}));
        self
    }

    /// The routes, with one more for their description.
    fn described(mut self) -> Router<Arc<Server>> {
        let schemas =
            Map::from_iter(self.taken.take_definitions(true).into_iter().chain(self.given.take_definitions(true)));
        let description = json!({
            "openapi": "3.1.0",
            "info": {"title": "pivotry", "version": env!("CARGO_PKG_VERSION")},
            "paths": self.paths,
            "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
            "security": [{}, {"token": []}],
        });
        let reply = ([(header::CONTENT_TYPE, "application/json")], Bytes::from(description.to_string()));
        self.routes.route("/api/openapi.json", routing::get(reply))
    }
}

/// A question's comments are written as the help of its flags.
fn respell_help(schema: &mut Schema) {
    if let Some(Value::String(help)) = schema.get_mut("description") {
        *help = Spelling::Json.of(help.trim_end_matches("; may repeat"));
    }
}
