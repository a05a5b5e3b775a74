use calor_model::schema::{Custom, Fields, PropertySchema, Rule};
use calor_resources::{schema, type_names};

fn check_fields(owner: &str, fields: &Fields) {
    for (name, field) in fields {
        let place = format!("{owner}.{name}");
        let older = field.formerly.first().or(field.append.as_ref().map(|append| &append.from));
        assert!(older.is_none_or(|older| fields.get(older).unwrap().dropped), "{place}");
        check_field(&place, field);
    }
}

fn check_field(place: &str, field: &PropertySchema) {
    assert!(!(field.immutable && field.update_allowed), "{place}");
    let default = field.value_type.convert(&field.default).unwrap();
    for constraint in &field.constraints {
        assert_eq!(constraint.rule.flaw(field.value_type), None, "{place}");
        assert!(!matches!(constraint.rule, Rule::Custom(Custom::Unknown(_))), "{place}");
        assert!(
            field.default.is_null() || constraint.check(field.value_type, &default).is_none(),
            "{place}"
        );
    }
    field.items.iter().for_each(|items| check_field(place, items));
    field.schema.iter().for_each(|fields| check_fields(place, fields));
}

#[test]
fn the_list_of_types_run_on_a_cloud_is_sorted_and_names_types() {
    let names: Vec<_> = include_str!("../../schemas/run-on-a-cloud.txt").lines().collect();
    assert!(names.is_sorted_by(|one, next| one < next));
    assert_eq!(names.iter().find(|name| schema(name).is_none()), None);
}

#[test]
fn every_schema_is_readable_and_sound() {
    for name in type_names() {
        let schema = schema(name).unwrap();
        assert_eq!(schema.name, name);
        assert!(!schema.description.is_empty(), "{name}");
        check_fields(name, &schema.properties);
        check_fields(name, &schema.update_policy);
    }
}
