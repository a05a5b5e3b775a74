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
    /// Its name in the policy. Empty if the body tells that.
    action: &'static str,
    answer: fn(Call) -> BoxFuture<'static, Result<Response>>,
}

macro_rules! routes {
    ($($method:ident $path:literal $access:ident $action:literal $answer:path;)*) => {
        &[$(Route {
            method: Method::$method,
            path: $path,
            access: Access::$access,
            action: $action,
            answer: |call| Box::pin($answer(call)),
        }),*]
    };
}

static ROUTES: &[Route] = routes! {
    GET "/build_info" Reader "build_info:build_info" about::build_info;
    GET "/services" Admin "service:index" about::services;
    GET "/template_versions" Reader "stacks:list_template_versions" about::template_versions;
    GET "/template_versions/{version}/functions" Reader "stacks:list_template_functions" about::functions;
    GET "/resource_types" Reader "stacks:list_resource_types" types::list;
    GET "/resource_types/{type}" Reader "stacks:resource_schema" types::show;
    GET "/resource_types/{type}/template" Reader "stacks:generate_template" types::template;
    POST "/validate" Member "stacks:validate_template" validate::validate;

    GET "/stacks" Reader "stacks:index" list::brief;
    GET "/stacks/detail" Reader "stacks:detail" list::detailed;
    POST "/stacks" Member "stacks:create" change::create;
    POST "/stacks/preview" Member "stacks:preview" preview::create;

    GET "/stacks/{stack}" Reader "stacks:lookup" show::redirect;
    POST "/stacks/{stack}" Member "stacks:lookup" show::redirect;
    PUT "/stacks/{stack}" Member "stacks:lookup" show::redirect;
    PATCH "/stacks/{stack}" Member "stacks:lookup" show::redirect;
    DELETE "/stacks/{stack}" Member "stacks:lookup" show::redirect;
    POST "/stacks/{stack}/actions" Member "stacks:lookup" show::redirect;
    GET "/stacks/{stack}/environment" Reader "stacks:lookup" show::redirect;
    GET "/stacks/{stack}/events" Reader "stacks:lookup" show::redirect;
    GET "/stacks/{stack}/files" Reader "stacks:lookup" show::redirect;
    GET "/stacks/{stack}/outputs" Reader "stacks:lookup" show::redirect;
    GET "/stacks/{stack}/resources" Reader "stacks:lookup" show::redirect;
    GET "/stacks/{stack}/template" Reader "stacks:lookup" show::redirect;

    GET "/stacks/{stack}/{id}" Reader "stacks:show" show::show;
    PUT "/stacks/{stack}/{id}" Member "stacks:update" change::update;
    PATCH "/stacks/{stack}/{id}" Member "stacks:update_patch" change::update;
    DELETE "/stacks/{stack}/{id}" Member "stacks:delete" change::delete;
    PUT "/stacks/{stack}/{id}/preview" Member "stacks:preview_update" preview::update;
    PATCH "/stacks/{stack}/{id}/preview" Member "stacks:preview_update_patch" preview::update;
    POST "/stacks/{stack}/{id}/actions" Member "" actions::act;
    DELETE "/stacks/{stack}/{id}/abandon" Member "stacks:abandon" export::abandon;
    GET "/stacks/{stack}/{id}/export" Member "stacks:export" export::export;
    GET "/stacks/{stack}/{id}/template" Reader "stacks:template" source::template;
    GET "/stacks/{stack}/{id}/environment" Reader "stacks:environment" source::environment;
    GET "/stacks/{stack}/{id}/files" Reader "stacks:files" source::files;
    GET "/stacks/{stack}/{id}/outputs" Reader "stacks:list_outputs" show::outputs;
    GET "/stacks/{stack}/{id}/outputs/{output}" Reader "stacks:show_output" show::output;

    GET "/stacks/{stack}/{id}/snapshots" Reader "stacks:list_snapshots" snapshots::list;
    POST "/stacks/{stack}/{id}/snapshots" Member "stacks:snapshot" snapshots::take;
    GET "/stacks/{stack}/{id}/snapshots/{snapshot}" Reader "stacks:show_snapshot" snapshots::show;
    DELETE "/stacks/{stack}/{id}/snapshots/{snapshot}" Member "stacks:delete_snapshot" snapshots::delete;
    POST "/stacks/{stack}/{id}/snapshots/{snapshot}/restore" Member "stacks:restore_snapshot" snapshots::restore;

    GET "/stacks/{stack}/{id}/resources" Reader "resource:index" resources::list;
    GET "/stacks/{stack}/{id}/resources/{resource}" Reader "resource:show" resources::show;
    PATCH "/stacks/{stack}/{id}/resources/{resource}" Member "resource:mark_unhealthy" resources::mark;
    GET "/stacks/{stack}/{id}/resources/{resource}/metadata" Reader "resource:metadata" resources::metadata;
    POST "/stacks/{stack}/{id}/resources/{resource}/signal" Member "resource:signal" resources::signal;

    GET "/stacks/{stack}/{id}/events" Reader "events:index" events::list;
    GET "/stacks/{stack}/{id}/resources/{resource}/events" Reader "events:index" events::list;
    GET "/stacks/{stack}/{id}/resources/{resource}/events/{event}" Reader "events:show" events::show;

    GET "/software_configs" Reader "software_configs:index" configs::list;
    POST "/software_configs" Member "software_configs:create" configs::create;
    GET "/software_configs/{config}" Reader "software_configs:show" configs::show;
    DELETE "/software_configs/{config}" Member "software_configs:delete" configs::delete;
    GET "/software_deployments" Reader "software_deployments:index" deployments::list;
    POST "/software_deployments" Member "software_deployments:create" deployments::create;
    GET "/software_deployments/metadata/{server}" Reader "software_deployments:metadata" deployments::metadata;
    GET "/software_deployments/{deployment}" Reader "software_deployments:show" deployments::show;
    PUT "/software_deployments/{deployment}" Member "software_deployments:update" deployments::update;
    DELETE "/software_deployments/{deployment}" Member "software_deployments:delete" deployments::delete;
};

/// Every route that takes a token: its method, its path after `/v1/{project}`, and its access.
pub fn routes() -> impl Iterator<Item = (Method, &'static str, Access)> {
    ROUTES.iter().map(|route| (route.method.clone(), route.path, route.access))
}

pub(crate) fn actions() -> impl Iterator<Item = &'static str> {
    ROUTES.iter().map(|route| route.action)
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
        let call = Call::admit(service.clone(), request, route.access, route.action).await?;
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
