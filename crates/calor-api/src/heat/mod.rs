//! Heat's API, version 1. Each route is a line of one table, with the access that it takes.

mod about;
mod actions;
mod call;
mod events;
pub mod import;
mod listing;
mod resources;
mod snapshots;
mod software;
mod stacks;
mod types;
mod validate;
mod wire;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, get, on};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use self::call::Call;
use self::software::{configs, deployments};
use self::stacks::{change, export, list, preview, show, source};
pub use self::validate::describe_parameters;
use crate::Service;
use crate::error::{ApiError, Result};
use crate::server::RouteName;
use crate::service::{Access, blocking};

/// A body of this many bytes is likely to hold templates, which take time to plan.
const LARGE_BODY: usize = 4096;

struct Route {
    method: Method,
    /// After `/v1/{project}`.
    path: &'static str,
    /// The least that it takes.
    access: Access,
    answer: fn(Call) -> BoxFuture<'static, Result<Response>>,
}

macro_rules! routes {
    ($($method:ident $path:literal $access:ident $answer:path;)*) => {
        &[$(Route {
            method: Method::$method,
            path: $path,
            access: Access::$access,
            answer: |call| Box::pin($answer(call)),
        }),*]
    };
}

static ROUTES: &[Route] = routes! {
    GET "/build_info" Reader about::build_info;
    GET "/services" Admin about::services;
    GET "/template_versions" Reader about::template_versions;
    GET "/template_versions/{version}/functions" Reader about::functions;
    GET "/resource_types" Reader types::list;
    GET "/resource_types/{type}" Reader types::show;
    GET "/resource_types/{type}/template" Reader types::template;
    POST "/validate" Member validate::validate;

    GET "/stacks" Reader list::brief;
    GET "/stacks/detail" Reader list::detailed;
    POST "/stacks" Member change::create;
    POST "/stacks/preview" Member preview::create;

    GET "/stacks/{stack}" Reader show::redirect;
    POST "/stacks/{stack}" Member show::redirect;
    PUT "/stacks/{stack}" Member show::redirect;
    PATCH "/stacks/{stack}" Member show::redirect;
    DELETE "/stacks/{stack}" Member show::redirect;
    POST "/stacks/{stack}/actions" Member show::redirect;
    GET "/stacks/{stack}/environment" Reader show::redirect;
    GET "/stacks/{stack}/events" Reader show::redirect;
    GET "/stacks/{stack}/files" Reader show::redirect;
    GET "/stacks/{stack}/outputs" Reader show::redirect;
    GET "/stacks/{stack}/resources" Reader show::redirect;
    GET "/stacks/{stack}/template" Reader show::redirect;

    GET "/stacks/{stack}/{id}" Reader show::show;
    PUT "/stacks/{stack}/{id}" Member change::update;
    PATCH "/stacks/{stack}/{id}" Member change::update;
    DELETE "/stacks/{stack}/{id}" Member change::delete;
    PUT "/stacks/{stack}/{id}/preview" Member preview::update;
    PATCH "/stacks/{stack}/{id}/preview" Member preview::update;
    POST "/stacks/{stack}/{id}/actions" Member actions::act;
    DELETE "/stacks/{stack}/{id}/abandon" Member export::abandon;
    GET "/stacks/{stack}/{id}/export" Member export::export;
    GET "/stacks/{stack}/{id}/template" Reader source::template;
    GET "/stacks/{stack}/{id}/environment" Reader source::environment;
    GET "/stacks/{stack}/{id}/files" Reader source::files;
    GET "/stacks/{stack}/{id}/outputs" Reader show::outputs;
    GET "/stacks/{stack}/{id}/outputs/{output}" Reader show::output;

    GET "/stacks/{stack}/{id}/snapshots" Reader snapshots::list;
    POST "/stacks/{stack}/{id}/snapshots" Member snapshots::take;
    GET "/stacks/{stack}/{id}/snapshots/{snapshot}" Reader snapshots::show;
    DELETE "/stacks/{stack}/{id}/snapshots/{snapshot}" Member snapshots::delete;
    POST "/stacks/{stack}/{id}/snapshots/{snapshot}/restore" Member snapshots::restore;

    GET "/stacks/{stack}/{id}/resources" Reader resources::list;
    GET "/stacks/{stack}/{id}/resources/{resource}" Reader resources::show;
    PATCH "/stacks/{stack}/{id}/resources/{resource}" Member resources::mark;
    GET "/stacks/{stack}/{id}/resources/{resource}/metadata" Reader resources::metadata;
    POST "/stacks/{stack}/{id}/resources/{resource}/signal" Member resources::signal;

    GET "/stacks/{stack}/{id}/events" Reader events::list;
    GET "/stacks/{stack}/{id}/resources/{resource}/events" Reader events::list;
    GET "/stacks/{stack}/{id}/resources/{resource}/events/{event}" Reader events::show;

    GET "/software_configs" Reader configs::list;
    POST "/software_configs" Member configs::create;
    GET "/software_configs/{config}" Reader configs::show;
    DELETE "/software_configs/{config}" Member configs::delete;
    GET "/software_deployments" Reader deployments::list;
    POST "/software_deployments" Member deployments::create;
    GET "/software_deployments/metadata/{server}" Reader deployments::metadata;
    GET "/software_deployments/{deployment}" Reader deployments::show;
    PUT "/software_deployments/{deployment}" Member deployments::update;
    DELETE "/software_deployments/{deployment}" Member deployments::delete;
};

/// Every route that takes a token: its method, its path after `/v1/{project}`, and its access.
pub fn routes() -> impl Iterator<Item = (Method, &'static str, Access)> {
    ROUTES.iter().map(|route| (route.method.clone(), route.path, route.access))
}

pub(crate) fn router() -> Router<Arc<Service>> {
    let mut router = Router::new().route("/", get(about::versions));

    for route in ROUTES {
        let Ok(method) = MethodFilter::try_from(route.method.clone()) else { continue };
        let answer = move |State(service), request| answer(route, service, request);
        router = router.route(&format!("/v1/{{project}}{}", route.path), on(method, answer));
    }
    let wrong_method = "this path does not take that method";
    router
        .method_not_allowed_fallback(async move || {
            ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "HTTPMethodNotAllowed", wrong_method)
        })
        .fallback(async || {
            ApiError::new(StatusCode::NOT_FOUND, "HTTPNotFound", "there is no such path")
        })
}

async fn answer(route: &'static Route, service: Arc<Service>, request: Request) -> Response {
    let answered = async {
        let call = Call::admit(service.clone(), request, route.access).await?;
        let (is_large, work) = (call.bytes.len() >= LARGE_BODY, (route.answer)(call));
        match route.method {
            Method::GET => work.await,
            _ if is_large => service.admission_limiter.pass(work).await,
            _ => blocking(work).await,
        }
    };
    let answered = AssertUnwindSafe(answered).catch_unwind();
    let mut response = match answered.await {
        Ok(Err(error)) if error.status == StatusCode::UNAUTHORIZED => {
            let challenge = format!("Keystone uri=\"{}\"", service.keystone.url());
            let body = serde_json::json!({
                "error": {"code": 401, "title": "Unauthorized", "message": error.message},
            });
            (error.status, [(header::WWW_AUTHENTICATE, challenge)], axum::Json(body))
                .into_response()
        }
        Ok(answer) => answer.into_response(),
        Err(_) => ApiError::internal(&"it panicked").into_response(),
    };
    response.extensions_mut().insert(RouteName(format!("{} {}", route.method, route.path)));
    response
}
