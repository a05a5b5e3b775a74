use std::time::Duration;

use calor_openstack::{Config, Credentials, Domain, Environment, Named, Scope, Service, Tls};
use secrecy::ExposeSecret;

const CLOUD: &str = "auth_url: 'https://a.example', username: u, password: p";

/// Loads from these files, under a root that errors and paths show as `ROOT`.
fn load(files: &[(&str, &str)], variables: &str, cloud: Option<&str>) -> Result<Config, String> {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().to_str().unwrap();
    for (path, text) in files {
        let path = folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let variables = format!("HOME=ROOT/home {variables}").replace("ROOT", root);
    let variables = variables.split_whitespace().map(|pair| pair.split_once('=').unwrap());
    let environment = Environment {
        variables: variables.map(|(name, value)| (name.into(), value.into())).collect(),
        working_directory: folder.path().join("here"),
        system_directory: folder.path().join("etc"),
    };
    Config::load(&environment, cloud).map_err(|error| error.to_string().replace(root, "ROOT"))
}

fn load_text(text: &str, variables: &str) -> Result<Config, String> {
    load(&[("here/clouds.yaml", text)], variables, None)
}

fn one_cloud(auth: &str, rest: &str) -> String {
    format!("clouds: {{a: {{auth: {{{auth}}}, {rest}}}}}")
}

fn password(config: &Config) -> &str {
    let Credentials::Password { password, .. } = &config.credentials else { panic!("{config:?}") };
    password.expose_secret()
}

#[test]
fn the_first_file_on_the_search_path_wins() {
    let paths = [
        "chosen.yaml",
        "here/clouds.yaml",
        "here/clouds.yml",
        "here/clouds.json",
        "xdg/openstack/clouds.yaml",
        "home/.config/openstack/clouds.yaml",
        "etc/xdg/openstack/clouds.yaml",
        "etc/openstack/clouds.yaml",
    ];
    let texts = paths.map(|path| {
        let auth =
            serde_json::json!({"auth_url": "http://a.example", "username": "u", "password": path});
        serde_json::json!({"clouds": {path: {"auth": auth}}}).to_string()
    });
    let files: Vec<_> = paths.into_iter().zip(texts.iter().map(String::as_str)).collect();
    for first in 0..files.len() {
        let variables = "OS_CLIENT_CONFIG_FILE=ROOT/chosen.yaml XDG_CONFIG_HOME=ROOT/xdg";
        assert_eq!(load(&files[first..], variables, None).unwrap().name, paths[first]);
    }
}

#[test]
fn a_profile_a_cloud_its_secrets_and_its_region_are_merged_in_that_order() {
    let files = [
        (
            "etc/openstack/clouds-public.yaml",
            "public-clouds: {vendor: {interface: admin, api_timeout: 7, \
          auth: {auth_url: 'https://{region_name}.example/v3', user_domain_name: users}}}",
        ),
        (
            "here/clouds.yaml",
            "clouds: {a: {profile: vendor, interface: public, \
          auth: {username: u, password: old, project-name: p}, \
          regions: [one, {name: two, values: {endpoint_type: internalURL}}]}}",
        ),
        ("home/.config/openstack/secure.yaml", "clouds: {a: {auth: {password: new}}}"),
    ];
    for (variables, region, interface) in
        [("", "one", "public"), ("OS_REGION_NAME=two", "two", "internal")]
    {
        let config = load(&files, variables, Some("a")).unwrap();
        assert_eq!(config.auth_url.as_str(), format!("https://{region}.example/v3"));
        assert_eq!(
            (config.region.as_deref(), config.interface.as_str()),
            (Some(region), interface)
        );
        assert_eq!((password(&config), config.project()), ("new", Some("p")));
        assert_eq!(config.timeout, Duration::from_secs(7));
    }
}

#[test]
fn scalars_stay_as_they_were_typed() {
    let big = "12345678901234567890123456789012";
    for text in ["0123", "1.50", "1e3", "0x1F", "true", "no", "1_000", "12:30", "+7", ".inf", big] {
        let file = format!(
            "\u{feff}clouds:\r\n  2024:\r\n    auth:\r\n      auth_url: http://a.example\r\n      \
             username: u\r\n      password: {text}\r\n      project_id: {text}\r\n"
        );
        let config = load_text(&file, "OS_CLOUD=2024").unwrap();
        assert_eq!((password(&config), config.project()), (text, Some(text)));
    }
}

#[test]
fn anchors_merge_and_the_last_duplicate_wins() {
    let file = format!(
        "base: &base {{{CLOUD}}}\n{}",
        one_cloud("password: 1, <<: *base, password: 02", "")
    );
    assert_eq!(password(&load_text(&file, "").unwrap()), "02");
}

#[test]
fn variables_define_a_cloud_but_cannot_redirect_a_named_one() {
    let variables =
        "OS_AUTH_URL=http://b.example OS_USERNAME=v OS_PASSWORD={x} OS_TENANT_ID=1 OS_TOKEN=";
    let file = one_cloud("auth_url: 'http://a.example', username: u, project_name: p", "");
    let config = load_text(&file, &format!("{variables} OS_REGION_NAME=r")).unwrap();
    assert_eq!(config.to_string(), "cloud `envvars` (from the `OS_` variables)");
    assert_eq!((config.project(), config.region.as_deref()), (Some("1"), Some("r")));

    let config = load_text(&file, &format!("{variables} OS_CLOUD=a")).unwrap();
    assert_eq!((config.auth_url.as_str(), config.project()), ("http://a.example/", Some("p")));
    assert_eq!(password(&config), "{x}");
}

#[test]
fn scopes_and_their_domains() {
    let project = |domain| Scope::Project(Named::Name { name: "p".into(), domain });
    for (settings, scope) in [
        ("", Scope::Implied),
        ("project_name: p", project(Domain::Id("default".into()))),
        ("tenant_name: p, domain_name: d", project(Domain::Name("d".into()))),
        ("project_name: p, domain_name: d, project_domain_id: e", project(Domain::Id("e".into()))),
        ("project_name: p, project_id: i", Scope::Project(Named::Id("i".into()))),
        ("project_name: p, trust_id: t", Scope::Trust("t".into())),
        ("system_scope: all", Scope::System),
        ("domain_id: d", Scope::Domain(Domain::Id("d".into()))),
    ] {
        let config = load_text(&one_cloud(&format!("{CLOUD}, {settings}"), ""), "").unwrap();
        assert_eq!(config.scope, scope, "{settings}");
    }
}

#[test]
fn the_kind_of_credentials_is_stated_or_inferred_and_never_printed() {
    for (variables, kind) in [
        ("OS_USER_ID=u OS_PASSWORD=hush OS_TOKEN=hush", "Password"),
        ("OS_USER_ID=u OS_PASSWORD=hush OS_TOKEN=hush OS_AUTH_TYPE=v3token", "Token"),
        ("OS_AUTH_TOKEN=hush", "Token"),
        ("OS_USER_ID=u OS_PASSWORD=hush OS_PASSCODE=hush", "Factors"),
        (
            "OS_AUTH_TYPE=v3oauth2clientcredential OS_OAUTH2_CLIENT_ID=i OS_OAUTH2_CLIENT_SECRET=hush",
            "Application",
        ),
        ("OS_APPLICATION_CREDENTIAL_ID=i OS_APPLICATION_CREDENTIAL_SECRET=hush", "Application"),
        (
            "OS_USERNAME=u OS_APPLICATION_CREDENTIAL_NAME=n OS_APPLICATION_CREDENTIAL_SECRET=hush",
            "NamedApplication",
        ),
    ] {
        let config = load(&[], &format!("OS_AUTH_URL=http://a.example {variables}"), None).unwrap();
        assert!(format!("{:?}", config.credentials).starts_with(kind), "{variables}");
        assert!(!format!("{config:?}").contains("hush"));
    }
}

#[test]
fn tls_and_service_settings() {
    let rest = "verify: no, cacert: ~/ca.pem, cert: /c.pem, key: /k.pem, \
                volumev3_endpoint_override: 'http://v.example', object_store_interface: internal";
    let config = load_text(&one_cloud(CLOUD, rest), "HOME=/me").unwrap();
    let path = |text: &str| Some(text.into());
    let tls = Tls {
        insecure: true,
        cacert: path("/me/ca.pem"),
        ca_text: None,
        cert: path("/c.pem"),
        key: path("/k.pem"),
    };
    assert_eq!(config.tls, tls);
    assert_eq!(config.services[&Service::Volume].endpoint.as_deref(), Some("http://v.example"));
    assert_eq!(config.services[&Service::ObjectStore].interface.as_deref(), Some("internal"));
}

#[test]
fn verify_can_name_the_ca() {
    let file = one_cloud(CLOUD, "verify: ~/ca.pem");
    let tls = load(&[("here/clouds.yaml", &file), ("home/ca.pem", "")], "", None).unwrap().tls;
    assert!(!tls.insecure && tls.cacert.unwrap().ends_with("home/ca.pem"));
}

#[test]
fn errors_name_the_cloud_and_the_file() {
    let from = "(from `ROOT/here/clouds.yaml`)";
    for (auth, rest, variables, problem) in [
        (
            "auth_url: 'http://a.example', username: u",
            "",
            "",
            "`password` is not set, and nor is `OS_PASSWORD`",
        ),
        ("auth_url: a.example", "", "", "`auth_url` is not an `http` or `https` URL"),
        (
            "",
            "profile: x",
            "",
            "`auth_url` is not set, and no `clouds-public.yaml` has its profile `x`",
        ),
        (
            CLOUD,
            "verify: maybe",
            "",
            "`verify` is `maybe`, not `true` or `false`, and there is no such file",
        ),
        (CLOUD, "api_timeout: -1", "", "`api_timeout` is `-1`, not a number of seconds"),
        (
            CLOUD,
            "cacert: [hush]",
            "",
            "`cacert` is a list or a map; put it in quotes if it is text",
        ),
        (
            CLOUD,
            "regions: [x, y]",
            "OS_REGION_NAME=z",
            "`OS_REGION_NAME` is `z`, but its regions are `x`, `y`",
        ),
        (CLOUD, "regions: [[x]]", "", "an entry of `regions` has no `name`"),
        (
            CLOUD,
            "auth_type: v3samlpassword",
            "",
            "`auth_type` is `v3samlpassword`; the supported ones are `password`, `token`, \
             `v3applicationcredential`, `v3totp`, `v3multifactor`, `v3oidcaccesstoken`, \
             `v3oidcpassword`, `v3oidcclientcredentials`, `v3oidcdeviceauthz`, `v3oidcauthcode` \
             and `v3oauth2clientcredential`",
        ),
        (CLOUD, "auth_type: v3totp", "", "`passcode` is not set, and nor is `OS_PASSCODE`"),
        (
            CLOUD,
            "auth_type: v3multifactor, auth_methods: [v3password, v3kerberos]",
            "",
            "`auth_methods` has `v3kerberos`; it takes `v3password`, `v3totp`, and one of \
             `v3applicationcredential` and `v3token`",
        ),
        (
            CLOUD,
            "auth_type: v3oidcpassword, client_id: c",
            "",
            "neither `discovery_endpoint` nor `access_token_endpoint` is set",
        ),
        (
            CLOUD,
            "system_scope: all, project_id: p",
            "",
            "`system_scope` is set, and so is a project, a domain or a trust",
        ),
    ] {
        let error = load_text(&one_cloud(auth, rest), variables).unwrap_err();
        assert_eq!(error, format!("cloud `a` {from}: {problem}"));
    }
    let two = "clouds: {a: {}, b: {}}";
    for (text, variables, error) in [
        (two, "OS_CLOUD=c", format!("there is no cloud `c`; the clouds {from} are `a`, `b`")),
        (two, "", format!("no cloud is chosen {from}: set `OS_CLOUD` to one of `a`, `b`")),
        (
            two,
            "OS_USERNAME=u",
            "cloud `envvars` (from the `OS_` variables): `OS_AUTH_URL` is not set".into(),
        ),
        ("clouds: []", "", "cannot read `ROOT/here/clouds.yaml`: `clouds` is not a map".into()),
        (
            "",
            "",
            "no cloud is configured: no `clouds.yaml` defines one, and `OS_AUTH_URL` is not set"
                .into(),
        ),
    ] {
        assert_eq!(load_text(text, variables).unwrap_err(), error);
    }
    assert!(load(&[], "", Some("a")).unwrap_err().contains("`ROOT/home/.config/openstack`"));
}

#[test]
fn broken_yaml_is_located_without_quoting_it() {
    for value in ["'hush", "!hush", "*hush", "@hush", "!!int hush", "hush: hush"] {
        let error = load_text(&format!("clouds:\n  a:\n    password: {value}\n"), "").unwrap_err();
        assert!(
            error.contains("clouds.yaml") && error.contains("line 3") && !error.contains("hush"),
            "{error}"
        );
    }
}
