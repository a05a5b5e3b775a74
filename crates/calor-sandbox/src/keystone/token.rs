//! Issuing and checking tokens.

use serde_json::{Value, json};

use super::directory::{self, PROJECT, USER};
use super::{APPLICATION_CREDENTIAL, KEYSTONE, TRUST, catalog, factors, provider};
use crate::Account;
use crate::cloud::{Caller, Context, DUE, Record, timestamp};
use crate::collection::{Field, OnDelete, RecordKind};
use crate::json::{Json, wrap};
use crate::wire::{Outcome, Refusal, Reply, Request, require};

/// A token is its body without the catalog. It goes when it expires, or when what it rests on goes.
pub(super) static TOKEN: RecordKind = RecordKind {
    fields: &[
        Field::reference("_user", &USER, OnDelete::Cascade),
        Field::reference("_project", &PROJECT, OnDelete::Cascade),
        Field::reference("_credential", &APPLICATION_CREDENTIAL, OnDelete::Cascade),
        Field::reference("_trust", &TRUST, OnDelete::Cascade),
    ],
    advance: |context, token| revoke(context, token.id()),
    ..RecordKind::internal(&KEYSTONE, "Token")
};

pub(crate) fn authenticate(context: &Context, request: &Request) -> Outcome<Caller> {
    if let Some(caller) = &request.caller {
        return Ok(caller.clone());
    }
    let token = request.header("x-auth-token").and_then(|id| context.store.get(&TOKEN, id));
    let token = token.ok_or_else(Refusal::unauthorized)?;
    let is_admin = token.list("roles").iter().any(|role| role["name"] == "admin");
    Ok(Caller {
        user: token.text("_user").into(),
        project: token.text("_project").into(),
        is_admin,
        token,
    })
}

pub(crate) fn revoke(context: &mut Context, token: &str) {
    context.store.remove(&TOKEN, token);
}

pub(super) fn issue(context: &mut Context, request: &Request) -> Outcome {
    let auth = request.envelope("auth")?;
    let (identity, scope) = (&auth["identity"], &auth["scope"]);
    let mut token = blank(context, identity.list("methods"));
    let mut proven: Option<Record> = None;
    for method in identity.texts("methods") {
        let user = match method {
            "password" => by_password(context, &identity[method]["user"]),
            "totp" => by_passcode(context, &identity[method]["user"]),
            "token" => by_token(context, identity[method].id(), &mut token),
            "application_credential" if !scope.is_null() => Err(Refusal::new(
                401,
                "An application credential has its own scope, so the request may name none.",
            )),
            "application_credential" => by_credential(context, &identity[method], &mut token),
            _ => Err(Refusal::unauthorized()),
        }?;
        require(proven.is_none_or(|other| other.id() == user.id()), Refusal::unauthorized)?;
        proven = Some(user);
    }
    let mut user = proven.ok_or_else(|| Refusal::bad("'identity' names no method."))?;
    let earlier = factors::proven(context, request, user.id())?;
    add_methods(&mut token, &earlier);
    if let Some(receipt) = factors::ask_for_more(context, &user, token.list("methods")) {
        return Ok(receipt);
    }
    if let Some(trust) = scope.get("OS-TRUST:trust") {
        user = scope_to_trust(context, trust.id(), user, &mut token)?;
    } else if let Some(project) = scope.get("project") {
        let project = named(context, &PROJECT, project)?;
        let roles = directory::roles_of(context, user.id(), project.id());
        require(!roles.is_empty(), Refusal::unauthorized)?;
        token.merge(json!({"_project": project.id(), "roles": roles}));
    } else if scope["system"].flag("all") {
        // As after Keystone's bootstrap, only the first administrator has a role on the system.
        let admin = directory::caller_of(context, Account::Admin);
        require(user.id() == admin.user, Refusal::unauthorized)?;
        let roles = directory::roles_of(context, &admin.user, &admin.project);
        token.merge(json!({"system": {"all": true}, "roles": roles}));
    } else {
        require(!scope.is_object(), Refusal::unauthorized)?;
    }
    Ok(grant(context, request, token, &user))
}

/// A token of no scope, for whoever bears one of the provider's.
pub(super) fn federate(context: &mut Context, request: &Request, names: [&str; 2]) -> Outcome {
    require(names == provider::NAMES, || {
        Refusal::new(404, "There is no such identity provider, or it has no such protocol.")
    })?;
    // It is the web server in front of Keystone that refuses.
    let Some(user) = provider::bearer(context, request) else {
        return Ok(Reply::html(401, "Unauthorized"));
    };
    let token = blank(context, &[names[1].into()]);
    Ok(grant(context, request, token, &user))
}

fn blank(context: &mut Context, methods: &[Value]) -> Value {
    let id = format!("gAAAAA{}", context.secret(58));
    let mut token = json!({"id": id, "methods": methods, "audit_ids": [context.secret(22)]});
    context.schedule(&mut token, context.options.token_lifetime);
    token
}

fn add_methods(token: &mut Value, more: &[Value]) {
    let own = token.list("methods");
    let all: Value =
        own.iter().chain(more.iter().filter(|it| !own.contains(it))).cloned().collect();
    token.set("methods", all);
}

fn grant(context: &mut Context, request: &Request, mut token: Value, user: &Value) -> Reply {
    if let Some(project) = context.store.get(&PROJECT, token.text("_project")) {
        token.merge(json!({"project": directory::mention(context, &project), "is_domain": false}));
    }
    let [issued, expires] =
        [context.now, token.number(DUE)].map(|time| format!("{:.6}", timestamp(time)));
    token.merge(json!({"_user": user.id(), "user": directory::mention(context, user)}));
    token.merge(json!({"issued_at": issued, "expires_at": expires}));
    let token = context.store.put(&TOKEN, token);
    reply(context, request, 201, &token)
}

/// Validates or revokes the token in `X-Subject-Token`.
pub(super) fn inspect(context: &mut Context, request: &Request) -> Outcome {
    let subject = request.header("x-subject-token").and_then(|id| context.store.get(&TOKEN, id));
    let subject = subject.ok_or_else(|| Refusal::new(404, "The subject token is not valid."))?;
    // For Keystone's policy the bearer of a trust's token is the trustee, whoever it impersonates.
    let bearer = &context.caller.token;
    let trustee = bearer["OS-TRUST:trust"]["trustee_user"].given("id");
    let is_own = subject["_user"] == trustee.unwrap_or(&context.caller.user);
    let is_service = bearer.list("roles").iter().any(|role| role["name"] == "service");
    if !(is_own || (is_service && request.method != "DELETE")) {
        context.require_admin()?;
    }
    match request.method.as_str() {
        "GET" | "HEAD" => Ok(reply(context, request, 200, &subject)),
        "DELETE" => {
            revoke(context, subject.id());
            Ok(Reply::empty(204))
        }
        _ => Err(Refusal::no_route()),
    }
}

fn reply(context: &Context, request: &Request, status: u16, token: &Value) -> Reply {
    let mut body = token.select(|key| key != "id" && !key.starts_with('_'));
    if let Some(project) =
        token.given("_project").filter(|_| request.parameter("nocatalog").is_none())
    {
        body.set("catalog", catalog::catalog(context, project));
    }
    if token.get("system").is_some() && request.parameter("nocatalog").is_none() {
        // Keystone leaves out each endpoint whose URL needs a project.
        const PROJECT_ID: &str = "%(project_id)s";
        let mut listed = catalog::catalog(context, PROJECT_ID);
        for service in listed.as_array_mut().into_iter().flatten() {
            if let Some(endpoints) = service["endpoints"].as_array_mut() {
                endpoints.retain(|endpoint| !endpoint.text("url").contains(PROJECT_ID));
            }
        }
        body.set("catalog", listed);
    }
    Reply::json(status, &wrap("token", body)).header("x-subject-token", token.id())
}

fn named(context: &Context, kind: &RecordKind, reference: &Value) -> Outcome<Record> {
    let is_complete = reference.given("id").is_some() || reference["domain"].is_object();
    require(is_complete, || {
        Refusal::bad(format!("A {} needs an id, or a name and a domain.", kind.singular))
    })?;
    directory::resolve(context, kind, reference).ok_or_else(Refusal::unauthorized)
}

fn by_password(context: &Context, given: &Value) -> Outcome<Record> {
    let user = named(context, &USER, given)?;
    require(given.given("password") == Some(user.text("password")), Refusal::unauthorized)?;
    Ok(user)
}

fn by_passcode(context: &Context, given: &Value) -> Outcome<Record> {
    let user = named(context, &USER, given)?;
    let is_right = factors::is_passcode(context, user.id(), given.text("passcode"));
    require(is_right, Refusal::unauthorized)?;
    Ok(user)
}

fn by_token(context: &Context, id: &str, token: &mut Value) -> Outcome<Record> {
    let first = context
        .store
        .get(&TOKEN, id)
        .ok_or_else(|| Refusal::new(404, "The token is not valid."))?;
    let is_delegated = first.given("_trust").or(first.given("_credential")).is_some();
    require(!is_delegated, || {
        Refusal::forbidden("A delegated token cannot be traded for another.")
    })?;
    token.set(DUE, first[DUE].clone());
    add_methods(token, first.list("methods"));
    named(context, &USER, &first["user"])
}

fn by_credential(context: &Context, given: &Value, token: &mut Value) -> Outcome<Record> {
    let credential = match given.given("id") {
        Some(id) => context.store.get(&APPLICATION_CREDENTIAL, id),
        None => {
            let user = named(context, &USER, &given["user"])?;
            let held = context.store.find(&APPLICATION_CREDENTIAL, "user_id", user.id());
            held.into_iter().find(|credential| credential["name"] == given["name"])
        }
    };
    let credential = credential
        .ok_or_else(|| APPLICATION_CREDENTIAL.missing(given.given("name").unwrap_or(given.id())))?;
    require(credential["secret"] == given["secret"], Refusal::unauthorized)?;
    let mut mention = directory::id_and_name(&credential);
    mention.set("restricted", !credential.flag("unrestricted"));
    token.merge(json!({"_credential": credential.id(), "application_credential": mention}));
    inherit(token, &credential);
    named(context, &USER, &wrap("id", credential.text("user_id")))
}

/// Returns the user that the token speaks for.
fn scope_to_trust(
    context: &Context,
    id: &str,
    trustee: Record,
    token: &mut Value,
) -> Outcome<Record> {
    let trust = context.store.get(&TRUST, id).ok_or_else(|| TRUST.missing(id))?;
    require(trust["trustee_user_id"] == trustee.id(), || {
        Refusal::forbidden("The user is not this trust's trustee.")
    })?;
    let trustor = named(context, &USER, &wrap("id", trust.text("trustor_user_id")))?;
    let mention = json!({
        "id": id,
        "impersonation": trust["impersonation"],
        "trustor_user": {"id": trustor.id()},
        "trustee_user": {"id": trustee.id()},
    });
    token.merge(json!({"_trust": id, "OS-TRUST:trust": mention}));
    inherit(token, &trust);
    Ok(if trust.flag("impersonation") { trustor } else { trustee })
}

/// Gives a token the project and roles of a delegation, and no longer a life.
fn inherit(token: &mut Value, delegation: &Value) {
    let due = delegation[DUE].as_i64().unwrap_or(i64::MAX).min(token.number(DUE));
    token.merge(
        json!({"_project": delegation["project_id"], "roles": delegation["roles"], DUE: due}),
    );
}
