//! The users that every sandbox starts with.

pub(crate) const PASSWORD: &str = "sandbox";
pub(crate) const REGION: &str = "RegionOne";
/// It has every service but Keystone to itself.
pub const SECOND_REGION: &str = "RegionTwo";

/// One of the sandbox's users, with the project that it works in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Account {
    /// A member of project `sandbox`.
    Member,
    /// The administrator, in project `admin`.
    Admin,
    /// A reader of project `sandbox`.
    Reader,
    /// A member of project `other`.
    Other,
}

/// What a client needs to log in with a password. The password is the same in every sandbox, and no secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Credentials {
    pub auth_url: String,
    pub username: String,
    pub password: String,
    pub project_name: String,
    pub project_id: String,
    /// The domain of both the user and the project.
    pub domain_name: String,
    pub region: String,
}

impl Account {
    pub const ALL: [Self; 4] = [Self::Member, Self::Admin, Self::Reader, Self::Other];

    /// The account's name in clouds.yaml.
    pub fn cloud_name(self) -> &'static str {
        match self {
            Self::Member => "sandbox",
            Self::Admin => "sandbox-admin",
            Self::Reader => "sandbox-reader",
            Self::Other => "sandbox-other",
        }
    }

    /// The id of the account's project, which is the same in every sandbox.
    pub fn project_id(self) -> &'static str {
        match self {
            Self::Member | Self::Reader => "5a4db0c5e1f04c3a9d27b86e0f1a7c01",
            Self::Admin => "ad814c6b2e9f47d0b3a5c78e19d20f02",
            Self::Other => "07e3f9a1c4b24e68a0d51b7c93e6f403",
        }
    }

    pub(crate) fn username(self) -> &'static str {
        match self {
            Self::Member => "sandbox",
            Self::Admin => "admin",
            Self::Reader => "reader",
            Self::Other => "other",
        }
    }

    pub(crate) fn project_name(self) -> &'static str {
        if self == Self::Reader { Self::Member.username() } else { self.username() }
    }

    pub(crate) fn role(self) -> &'static str {
        match self {
            Self::Member | Self::Other => "member",
            Self::Admin => "admin",
            Self::Reader => "reader",
        }
    }

    pub(crate) fn credentials(self, auth_url: String) -> Credentials {
        Credentials {
            auth_url,
            username: self.username().into(),
            password: PASSWORD.into(),
            project_name: self.project_name().into(),
            project_id: self.project_id().into(),
            domain_name: "Default".into(),
            region: REGION.into(),
        }
    }
}

pub(crate) fn clouds_yaml(auth_url: &str) -> String {
    let entry = |account: Account| {
        let (cloud, user, project) =
            (account.cloud_name(), account.username(), account.project_name());
        format!(
            "  {cloud}:
    auth_type: password
    auth:
      auth_url: {auth_url}
      username: {user}
      password: {PASSWORD}
      project_name: {project}
      user_domain_name: Default
      project_domain_name: Default
    region_name: {REGION}
    identity_api_version: 3
"
        )
    };
    format!("clouds:\n{}", Account::ALL.map(entry).concat())
}
