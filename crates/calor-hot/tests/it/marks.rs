use calor_model::Unknown;

use crate::stack::Stack;

fn shown(expression: &str) -> String {
    let expression = expression
        .replace("SECRET", "{get_param: password}")
        .replace("LATER", "{get_attr: [a, b]}");
    match Stack::giving("wallaby", &expression).output() {
        Ok(value) => value.to_string().replace("(known after apply)", "?").replace('"', ""),
        Err(error) => format!("{:?}", error.diagnostic),
    }
}

#[test]
fn what_is_made_from_a_secret_is_secret_and_the_rest_is_not() {
    for (expression, result) in [
        ("{list_join: [' ', [a, SECRET]]}", "******"),
        ("{str_replace: {template: a P, params: {P: [SECRET]}}}", "******"),
        ("{str_replace: {template: a, params: {P: SECRET}}}", "a"),
        ("{str_split: [t, SECRET]}", "******"),
        ("{digest: [md5, SECRET]}", "******"),
        ("{make_url: {host: h, password: SECRET}}", "******"),
        ("{yaql: {expression: $.data.toUpper(), data: SECRET}}", "******"),
        ("{get_param: [password, 0]}", "******"),
        ("{repeat: {for_each: {X: [a, SECRET]}, template: [X!, b]}}", "[[a!,b],[******,b]]"),
        ("{repeat: {for_each: {X: [SECRET]}, template: {X: b}}}", "[******]"),
        ("{map_merge: [{a: SECRET}, {b: c}]}", "{a:******,b:c}"),
        ("{map_replace: [{a: b}, {keys: {a: SECRET}}]}", "******"),
        ("{list_concat_unique: [[a], [SECRET]]}", "[a,******]"),
        ("{filter: [[b], [a, b, SECRET]]}", "[a,******]"),
    ] {
        assert_eq!(shown(expression), result, "{expression}");
    }
}

#[test]
fn no_error_shows_a_secret() {
    for expression in [
        "{get_param: SECRET}",
        "{get_file: SECRET}",
        "{digest: [SECRET, a]}",
        "{str_split: [a, b, SECRET]}",
        "{make_url: {port: SECRET}}",
        "{map_replace: [{a: 1, b: 2}, {keys: {a: SECRET, b: SECRET}}]}",
        "{yaql: {expression: int($.data), data: SECRET}}",
        "{yaql: {expression: {list_join: ['', [SECRET, ()]]}}}",
        "{if: [SECRET, a, b]}",
    ] {
        let error = shown(expression);
        assert!(
            error.starts_with("Diagnostic") && !error.contains("hunter"),
            "{expression}: {error}"
        );
    }
}

#[test]
fn functions_keep_what_they_can_know() {
    for (expression, result) in [
        ("{list_join: [' ', [a, LATER]]}", "?"),
        ("{str_replace: {template: a, params: {a: LATER}}}", "?"),
        ("{str_replace: {template: a, params: {b: LATER}}}", "a"),
        ("{list_concat: [[a], [LATER]]}", "[a,?]"),
        ("{list_concat: [[a], LATER]}", "?"),
        ("{map_merge: [{a: LATER, b: LATER}, {b: c}]}", "{a:?,b:c}"),
        ("{map_replace: [{a: LATER}, {keys: {a: b}}]}", "{b:?}"),
        ("{repeat: {for_each: {X: [a, LATER]}, template: [X!, b]}}", "[[a!,b],[?,b]]"),
        ("[{contains: [a, [LATER, a]]}, {contains: [a, [LATER]]}]", "[true,?]"),
        ("{yaql: {expression: $.data.len(), data: LATER}}", "?"),
    ] {
        assert_eq!(shown(expression), result, "{expression}");
    }
}

#[test]
fn an_id_stays_an_id_only_while_it_is_moved() {
    let why = |expression| {
        Stack::giving("wallaby", expression).output().unwrap().first_unknown().cloned()
    };
    assert_eq!(why("{list_concat: [[{get_resource: net}]]}"), Some(Unknown::IdOf("net".into())));
    assert_eq!(
        why("{list_join: ['', [x, {get_resource: net}]]}"),
        Some(Unknown::From("net".into()))
    );
}

#[test]
fn known_mistakes_are_found_beside_unknown_values() {
    assert!(shown("{list_join: [' ', [LATER, 5]]}").contains("not an integer"));
    assert!(
        shown("{str_replace_strict: {template: a, params: {b: LATER}}}").contains("did not find")
    );
}
