//! Signing in and out.

use std::sync::Arc;

use askama::Template;
use axum::body::Body;
use axum::extract::{RawQuery, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use calor_api::{Service, read_body};
use calor_openstack::{Credentials, Domain, Named, Scope};
use secrecy::ExposeSecret;

use super::{Console, SignInMethod, session_key};
use crate::pages::{Frame, render};
use crate::query::{Query, link};
use crate::{ApiError, Result};

const LONGEST_FORM: usize = 16 << 10;

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn<'a> {
    frame: Frame,
    is_by_link: bool,
    /// Its passwords are never written back.
    given: &'a Query,
    problem: &'a str,
}

/// For a request with no session.
pub(crate) fn turn_away(console: &Console, request: &Parts) -> Response {
    if request.method != Method::GET {
        let message = "the session has ended: sign in again in another tab, then try once more";
        return Frame::outside(console).problem(&refused(message));
    }
    let path = request.uri.path_and_query().map_or("", |path| path.as_str());
    let next = link(&[("next", path.strip_prefix(&console.mount).unwrap_or_default())]);
    Redirect::to(&format!("{}/sign-in{next}", console.root)).into_response()
}

pub(crate) async fn form(
    State(console): State<Arc<Console>>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Response {
    let given = Query::parse(query.unwrap_or_default().as_bytes());
    match console.backend(&headers).await {
        Ok(Some(_)) => onward(&console, &given).into_response(),
        _ => page(&console, &given, ""),
    }
}

pub(crate) async fn by_link(
    State(console): State<Arc<Console>>,
    RawQuery(query): RawQuery,
) -> Response {
    let given = Query::parse(query.unwrap_or_default().as_bytes());
    let entered = async {
        match &console.sign_in_method {
            SignInMethod::Link { links, .. } if links.redeem(given.get("key"))? => {
                console.sessions.open("", "").await
            }
            _ => Err(refused("That link has been used, or is not this console's.")),
        }
    };
    conclude(&console, &given, entered.await)
}

pub(crate) async fn by_keystone(State(console): State<Arc<Console>>, body: Body) -> Response {
    let given = match read_body(body, LONGEST_FORM).await {
        Ok(body) => Query::parse(&body),
        Err(error) => return Frame::outside(&console).problem(&error),
    };
    let entered = match &console.sign_in_method {
        SignInMethod::Keystone(service) => sign_in(&console, service, &given).await,
        SignInMethod::Link { .. } => Err(refused("This console takes no password.")),
    };
    conclude(&console, &given, entered)
}

pub(crate) async fn leave(State(console): State<Arc<Console>>, headers: HeaderMap) -> Response {
    if let Some(key) = session_key(&headers)
        && let Err(error) = console.sessions.close(key).await
    {
        return Frame::outside(&console).problem(&error);
    }
    let form = Redirect::to(&format!("{}/sign-in", console.root));
    ([(header::SET_COOKIE, console.cookie(None))], form).into_response()
}

async fn sign_in(console: &Console, service: &Service, given: &Query) -> Result<String> {
    let named = |name, domain| Named::Name {
        name: given.get(name).trim().to_owned(),
        domain: Domain::Name(given.get(domain).trim().to_owned()),
    };
    let secret = given.get("secret");
    let (credentials, scope) = match given.get("method") {
        "token" => (Credentials::Token(secret.trim().into()), Scope::Implied),
        "application" => {
            let id = given.get("id").trim().to_owned();
            (Credentials::Application { id, secret: secret.into() }, Scope::Implied)
        }
        _ => (
            Credentials::Password { user: named("user", "user_domain"), password: secret.into() },
            Scope::Project(named("project", "project_domain")),
        ),
    };
    let token =
        service.token_for(credentials, scope).await.map_err(|error| match error.status {
            StatusCode::UNAUTHORIZED => refused("Keystone does not accept these credentials."),
            _ => error,
        })?;
    let caller = service.caller(Some(token.expose_secret())).await?;
    console.sessions.open(&caller.user_id, token.expose_secret()).await
}

fn conclude(console: &Console, given: &Query, key: Result<String>) -> Response {
    match key {
        Ok(key) => ([(header::SET_COOKIE, console.cookie(Some(&key)))], onward(console, given))
            .into_response(),
        Err(error) => (error.status, page(console, given, &error.message)).into_response(),
    }
}

/// To the page that was asked for, which can only be one of the console's.
fn onward(console: &Console, given: &Query) -> Redirect {
    let is_page =
        |next: &&str| next.starts_with('/') && next.bytes().all(|byte| byte.is_ascii_graphic());
    let next = Some(given.get("next")).filter(is_page).unwrap_or("/");
    Redirect::to(&format!("{}{next}", console.root))
}

fn page(console: &Console, given: &Query, problem: &str) -> Response {
    let is_by_link = matches!(console.sign_in_method, SignInMethod::Link { .. });
    render(&SignIn { frame: Frame::outside(console), is_by_link, given, problem })
}

fn refused(message: &str) -> ApiError {
    ApiError::new(StatusCode::UNAUTHORIZED, "Unauthorized", message)
}

impl SignIn<'_> {
    fn domain(&self, field: &str) -> &str {
        Some(self.given.get(field)).filter(|name| !name.is_empty()).unwrap_or("Default")
    }

    fn method(&self, method: &str) -> String {
        link(&[("method", method), ("next", self.given.get("next"))])
    }
}
