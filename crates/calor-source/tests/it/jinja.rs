use calor_model::{Value, python};
use calor_source::{check_jinja, render_jinja};

/// The file holds what Python's Jinja 3.1 gives.
#[test]
fn everyday_templates_render_as_in_python() {
    let file = python::loads(include_str!("jinja.json")).unwrap();
    let differs = |case: &Value| {
        let [text, expected] = [0, 1].map(|at| case.items()[at].as_str().unwrap());
        let found = render_jinja(text, &file["variables"]);
        (found.as_deref() != Ok(expected)).then(|| format!("{text}\n{expected:?}\n{found:?}\n"))
    };
    assert_eq!(file["cases"].items().len(), 19);
    let differences: String = file["cases"].items().iter().filter_map(differs).collect();
    assert!(differences.is_empty(), "{differences}");
}

#[test]
fn rendering_stops_at_its_limits() {
    let variables = Value::map([("name", Value::from("<web>").into_secret())]);
    let render = |text| render_jinja(text, &variables);
    assert_eq!(render("host {{ name }}").unwrap(), "host <web>");
    for (text, cause) in [
        ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "steps"),
        ("{% for a in range(99) %}{{ name * 1000000 }}{% endfor %}", "MiB"),
        ("{% set l = [1] %}{% for a in range(99) %}{{ l.append(l) }}{% endfor %}", "too large"),
        ("\n{{ 1 % 0 }}", "line 2"),
        ("{{ 1 % }} {{ ) }}", "syntax error"),
        ("{% include 'Cargo.toml' %}", "not found"),
    ] {
        let error = render(text).unwrap_err();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn a_mistake_in_the_syntax_has_a_line() {
    assert_eq!(check_jinja("{{ '%s' % a }}"), Ok(()));
    assert_eq!(check_jinja("a\n{% for %}").unwrap_err().0, 2);
}
