//! When a service's "not found" may only mean that this user is not shown the resource.

use super::{Definition, Outcome, Text, Work};

/// The note of the user whose account holds the resource.
const USER: &str = "user_id";
/// The properties through which an administrator makes something in another project.
const OWNERS: [&str; 3] = ["tenant_id", "project_id", "owner"];

/// Who is shown a resource of some type.
#[derive(Clone, Copy)]
pub(crate) enum Audience {
    Project,
    /// A private one is shown only to administrators and to the projects that may use it.
    Administrators,
    /// The user who made it, unless its `user` names one.
    User,
}

pub(crate) async fn note_user(work: &Work<'_>) -> Outcome {
    work.job.set_data(USER, work.session.identity().await?.user_id);
    Ok(())
}

pub(super) async fn doubt(definition: &Definition, work: &Work<'_>) -> Outcome<Option<String>> {
    let (identity, properties) = (work.session.identity().await?, work.properties());
    let is_admin = identity.roles.iter().any(|role| role.eq_ignore_ascii_case("admin"));
    let given = |name| properties["value_specs"][name].text().or(properties[name].text());
    let mut owners = OWNERS.into_iter().filter_map(given);
    let why = match definition.audience {
        Audience::User if properties["user"].text().is_none() => (work.job.data(USER).str()
            != identity.user_id)
            .then_some("only the user who made it can see it; `--refresh` makes one for you"),
        _ if is_admin => None,
        Audience::Administrators => Some("it may be shown only to an administrator"),
        Audience::Project | Audience::User => owners
            .any(|owner| identity.project_id.as_deref() != Some(owner))
            .then_some("it is another project's"),
    };
    Ok(why.map(str::to_owned))
}
