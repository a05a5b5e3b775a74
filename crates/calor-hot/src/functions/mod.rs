//! The intrinsic functions: which versions have each, and how it is compiled.

mod call;
mod cfn;
mod conditions;
mod digest;
mod files;
mod lists;
mod maps;
mod marks;
mod references;
mod repeat;
mod replace;
mod site;
mod text;
mod url;
mod yaql;

use std::ops::RangeInclusive;

use calor_model::Expr;

pub(crate) use self::call::is_number_or_flag;
pub(crate) use self::conditions::truth;
pub(crate) use self::site::{Mistake, Site, Stage, checked, failing};
use crate::version::Version::{self, *};

pub(crate) struct Definition {
    pub name: &'static str,
    /// The versions that allow it in a value.
    pub in_values: Option<RangeInclusive<Version>>,
    /// The versions that allow it in a condition.
    pub in_conditions: Option<RangeInclusive<Version>>,
    /// Its arguments, for hints.
    pub usage: &'static str,
    /// The keys of its arguments, if those are a map.
    pub fields: &'static [&'static str],
    /// Nothing for `if`, whose arguments are not all values.
    pub compile: Option<Compile>,
    /// What to write in the versions that have dropped it.
    pub successor: &'static str,
}

type Compile = fn(&Site) -> Result<Expr, Mistake>;

const REPLACE: &str = "{template: text, params: {placeholder: value}}";
const REPLACE_FIELDS: &[&str] = &["template", "params"];

static FUNCTIONS: &[Definition] = &[
    value("get_param", Icehouse..=Wallaby, "name", references::get_param)
        .and_conditions(Newton..=Wallaby),
    value("get_resource", Icehouse..=Wallaby, "name", references::get_resource),
    value("get_attr", Icehouse..=Wallaby, "[resource, attribute]", references::get_attr),
    value("get_file", Icehouse..=Wallaby, "path", files::get_file),
    value("resource_facade", Icehouse..=Wallaby, "metadata", references::facade),
    value("list_join", Icehouse..=Wallaby, "[separator, [item, item]]", text::join),
    value("str_replace", Icehouse..=Wallaby, REPLACE, replace::lenient).taking(REPLACE_FIELDS),
    value(
        "repeat",
        Kilo..=Wallaby,
        "{for_each: {placeholder: [item, item]}, template: value}",
        repeat::repeat,
    )
    .taking(&["for_each", "template", "permutations"]),
    value("digest", Kilo..=Wallaby, "[sha256, text]", digest::digest),
    value("str_split", Liberty..=Wallaby, "[separator, text]", text::split),
    value("map_merge", Mitaka..=Wallaby, "[map, map]", maps::merge),
    value(
        "map_replace",
        Newton..=Wallaby,
        "[map, {keys: {old: new}, values: {old: new}}]",
        maps::replace,
    ),
    value("yaql", Newton..=Wallaby, "{expression: $.data, data: value}", yaql::yaql)
        .taking(&["expression", "data"])
        .and_conditions(Pike..=Wallaby),
    choice("if", Newton..=Wallaby),
    value("filter", Ocata..=Wallaby, "[[unwanted], list]", lists::filter),
    value("str_replace_strict", Ocata..=Wallaby, REPLACE, replace::strict).taking(REPLACE_FIELDS),
    value("str_replace_vstrict", Pike..=Wallaby, REPLACE, replace::very_strict)
        .taking(REPLACE_FIELDS),
    value("make_url", Pike..=Wallaby, "{scheme: https, host: name, path: /}", url::make_url)
        .taking(&url::PARTS),
    value("list_concat", Pike..=Wallaby, "[list, list]", lists::concat),
    value("list_concat_unique", Pike..=Wallaby, "[list, list]", lists::concat_unique),
    value("contains", Pike..=Wallaby, "[item, list]", lists::contains)
        .and_conditions(Pike..=Wallaby),
    condition("equals", Newton..=Wallaby, "[value, value]", conditions::equals),
    condition("not", Newton..=Wallaby, "condition", conditions::not),
    condition("and", Newton..=Wallaby, "[condition, condition]", conditions::and),
    condition("or", Newton..=Wallaby, "[condition, condition]", conditions::or),
    value("Ref", AwsCfn..=Icehouse, "name", references::cfn_ref)
        .and_conditions(AwsCfn..=AwsCfn)
        .succeeded_by("use `get_param` for a parameter and `get_resource` for a resource"),
    value("Fn::GetAtt", AwsCfn..=HeatCfn, "[resource, attribute]", references::get_attr),
    value("Fn::FindInMap", AwsCfn..=HeatCfn, "[mapping, key, key]", cfn::find_in_map)
        .and_conditions(AwsCfn..=AwsCfn),
    value("Fn::GetAZs", AwsCfn..=Icehouse, "''", cfn::availability_zones)
        .succeeded_by("pass the zones in as a parameter"),
    value("Fn::Select", AwsCfn..=Kilo, "[index, list]", cfn::select)
        .succeeded_by("add the index to the path of `get_param` or `get_attr`"),
    value("Fn::Join", AwsCfn..=Icehouse, "[separator, [item, item]]", text::join)
        .succeeded_by("use `list_join`"),
    value("Fn::Split", AwsCfn..=Icehouse, "[separator, text]", text::cfn_split)
        .succeeded_by("use `str_split`"),
    value("Fn::Replace", AwsCfn..=Icehouse, "[{placeholder: value}, text]", replace::cfn)
        .succeeded_by("use `str_replace`"),
    value("Fn::Base64", AwsCfn..=Icehouse, "text", cfn::base64)
        .succeeded_by("give the text as it is: it is encoded wherever that is needed"),
    value(
        "Fn::MemberListToMap",
        AwsCfn..=Icehouse,
        "[Name, Value, [.member.0.Name=a, .member.0.Value=b]]",
        cfn::members,
    )
    .succeeded_by("pass the map in a parameter of type `json`"),
    value("Fn::ResourceFacade", AwsCfn..=Icehouse, "Metadata", references::facade)
        .succeeded_by("use `resource_facade`"),
    choice("Fn::If", AwsCfn..=AwsCfn),
    condition("Fn::Equals", AwsCfn..=AwsCfn, "[value, value]", conditions::equals),
    condition("Fn::Not", AwsCfn..=AwsCfn, "[condition]", conditions::not),
    condition("Fn::And", AwsCfn..=AwsCfn, "[condition, condition]", conditions::and),
    condition("Fn::Or", AwsCfn..=AwsCfn, "[condition, condition]", conditions::or),
];

impl Definition {
    pub(crate) fn all() -> &'static [Self] {
        FUNCTIONS
    }

    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        FUNCTIONS.iter().find(|function| function.name == name)
    }

    pub(crate) fn is_value_in(&self, version: Version) -> bool {
        self.in_values.as_ref().is_some_and(|versions| versions.contains(&version))
    }

    pub(crate) fn is_condition_in(&self, version: Version) -> bool {
        self.in_conditions.as_ref().is_some_and(|versions| versions.contains(&version))
    }

    /// Whether an earlier HOT had it. Any other function that a version lacks is a plain map.
    pub(crate) fn is_dropped_by(&self, version: Version) -> bool {
        let last = self.in_values.as_ref().map(RangeInclusive::end);
        last.is_some_and(|last| !last.is_cfn() && version > *last)
    }

    pub(crate) fn hint(&self) -> String {
        format!("write it as `{}: {}`", self.name, self.usage)
    }

    const fn and_conditions(self, versions: RangeInclusive<Version>) -> Self {
        Self { in_conditions: Some(versions), ..self }
    }

    const fn taking(self, fields: &'static [&'static str]) -> Self {
        Self { fields, ..self }
    }

    const fn succeeded_by(self, successor: &'static str) -> Self {
        Self { successor, ..self }
    }
}

const fn value(
    name: &'static str,
    versions: RangeInclusive<Version>,
    usage: &'static str,
    compile: Compile,
) -> Definition {
    Definition { usage, compile: Some(compile), ..choice(name, versions) }
}

const fn condition(
    name: &'static str,
    versions: RangeInclusive<Version>,
    usage: &'static str,
    compile: Compile,
) -> Definition {
    let (in_conditions, compile) = (Some(versions), Some(compile));
    Definition { name, in_values: None, in_conditions, usage, fields: &[], compile, successor: "" }
}

const fn choice(name: &'static str, versions: RangeInclusive<Version>) -> Definition {
    let (in_values, usage) = (Some(versions), "[condition, value if true, value if false]");
    Definition {
        name,
        in_values,
        in_conditions: None,
        usage,
        fields: &[],
        compile: None,
        successor: "",
    }
}
