//! Which page answers which path.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Router, middleware};
use calor_api::Service;
use calor_engine::{MemoryStore, Store};
use url::Url;

use crate::access::{Console, Links, Sessions, SignInMethod, entry, guard, random_key};
use crate::context::{Answer, handle};
use crate::pages::{
    action, details, drift, events, graph, guest_log, history, launch, no_page, resources, stacks,
    timeline,
};
use crate::{Backend, Result, assets};

/// The console at `/console`.
pub fn for_service(service: &Arc<Service>) -> Router {
    const MOUNT: &str = "/console";
    let settings = service.settings();
    let public = settings.public_url.as_ref().and_then(|url| Url::parse(&url.to_string()).ok());
    let prefix = public.as_ref().map_or("", |url| url.path().trim_end_matches('/'));
    let console = Console {
        root: format!("{prefix}{MOUNT}"),
        is_secure: public.as_ref().map_or(settings.tls.is_some(), |url| url.scheme() == "https"),
        sessions: Sessions::new(service.offline_engine().store.documents()),
        sign_in_method: SignInMethod::Keystone(service.clone()),
        mount: MOUNT.to_owned(),
        readings: Default::default(),
        public,
    };
    router(console)
}

/// A console to serve at `address`. `announce` is given a link that lets one browser in: now, and
/// again whenever the last has been used.
pub fn for_one_user(
    backend: Arc<dyn Backend>,
    address: SocketAddr,
    announce: impl Fn(&str) + Send + Sync + 'static,
) -> Result<Router> {
    // Cookies know no ports. A path that cannot be guessed keeps this one from other local servers.
    let mount = format!("/{}", random_key::<10>()?);
    let url = format!("http://{address}{mount}/enter?key=");
    let links = Links::new(Box::new(move |key| announce(&format!("{url}{key}"))))?;
    let console = Console {
        root: mount.clone(),
        is_secure: false,
        sessions: Sessions::new(MemoryStore::default().documents()),
        sign_in_method: SignInMethod::Link { backend, links },
        mount,
        readings: Default::default(),
        public: None,
    };
    let advice = "Open the link that `calor console` printed last.\n";
    Ok(router(console).fallback(async move || (StatusCode::NOT_FOUND, advice)))
}

fn router(console: Console) -> Router {
    let console = Arc::new(console);
    let at = |path: &str| format!("{}{path}", console.mount);
    let handler = |answer: Answer| move |State(console), request| handle(console, request, answer);
    macro_rules! page {
        ($answer:path) => {
            handler(|context| Box::pin($answer(context)))
        };
    }
    let mut router = Router::new()
        .route(&at(""), get(page!(stacks::list)))
        .route(&at("/"), get(page!(stacks::list)))
        .route(&at("/stacks/{stack}"), get(page!(graph::show)))
        .route(&at("/stacks/{stack}/timeline"), get(page!(timeline::show)))
        .route(&at("/stacks/{stack}/resources"), get(page!(resources::list)))
        .route(&at("/stacks/{stack}/events"), get(page!(events::list)))
        .route(&at("/stacks/{stack}/outputs"), get(page!(details::show)))
        .route(&at("/stacks/{stack}/history"), get(page!(history::show)))
        .route(&at("/stacks/{stack}/log"), get(page!(guest_log::show)))
        .route(
            &at("/stacks/{stack}/actions/{action}"),
            get(page!(action::answer)).post(page!(action::answer)),
        )
        .route(&at("/stacks/{stack}/drift"), get(page!(drift::offer)).post(page!(drift::check)));
    for path in ["/launch", "/stacks/{stack}/update"].map(at) {
        router = router
            .route(&path, get(page!(launch::begin)))
            .route(&format!("{path}/form"), post(page!(launch::form)))
            .route(&format!("{path}/plan"), post(page!(launch::plan)))
            .route(&format!("{path}/start"), post(page!(launch::start)));
    }
    router
        .route(&at("/enter"), get(entry::by_link))
        .route(&at("/sign-in"), get(entry::form).post(entry::by_keystone))
        .route(&at("/sign-out"), post(entry::leave))
        .route(&at("/assets/{edition}/{name}"), get(assets::serve))
        .route(
            &at("/{*rest}"),
            get(async move |State(console): State<Arc<Console>>| {
                crate::pages::Frame::outside(&console).problem(&no_page())
            }),
        )
        .route_layer(middleware::from_fn_with_state(console.clone(), guard))
        .with_state(console.clone())
}
